/* Feeds the C core a million hostile inputs. Built with the sanitizers; prints its tallies.
 * The reference below decodes and checks frames in the textbook way, sharing no code with it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "board.h"
#include "config.h"

static const su_config config = SU_CONFIG;
static uint64_t seed = 88172645463325252u;

static uint32_t draw(uint32_t below) {
    seed ^= seed << 13, seed ^= seed >> 7, seed ^= seed << 17;
    return (uint32_t)(seed >> 32) % below;
}

static int passes_check(const uint8_t *piece, int length) {
    uint8_t plain[512];
    int size = 0;
    for (int at = 0; at < length;) {
        int code = piece[at++];
        if (at + code - 1 > length) return 0;
        for (int i = 1; i < code; i++) plain[size++] = piece[at++];
        if (code < 255 && at < length) plain[size++] = 0;
    }
    if (size < 3) return 0;
    unsigned crc = 0xFFFF;
    for (int i = 0; i < size - 2; i++) {
        crc ^= plain[i] << 8;
        for (int bit = 0; bit < 8; bit++) crc = (crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1) & 0xFFFF;
    }
    return crc == (unsigned)(plain[size - 2] << 8 | plain[size - 1]);
}

static int make_input(const su_board *board, uint8_t *input) {
    static const uint8_t kinds[] = {'C', 'C', 'C', 'C', 'A', 'A', 'D', 'H'};
    int length = (int)draw(300);
    if (draw(8) == 0) {
        for (int i = 0; i < length; i++) input[i] = (uint8_t)draw(draw(2) ? 256 : 8);
        return length;
    }
    uint8_t kind = kinds[draw(8)];
    length = kind == 'C' ? 5 : kind == 'A' ? 5 + 8 * config.axes : 3;
    if (draw(16) == 0) length = 1 + (int)draw(SU_MAX_BODY);
    for (int i = 1; i <= SU_MAX_BODY; i++) input[i] = (uint8_t)draw(256);
    input[1] = kind;
    input[2] = kind == 'H' ? SU_VERSION : (uint8_t)board->tick;
    input[3] = (uint8_t)(board->tick >> 8);
    if (kind == 'A') input[4] = board->epoch;
    if (kind == 'A' && draw(2)) memset(input + 6, 0, 16);
    length = su_seal(input, (uint8_t)length);
    for (int harms = (int)draw(3); harms > 0 && length > 1; harms--) {
        int at = (int)draw((uint32_t)length), harm = (int)draw(4);
        if (harm == 0) input[at] ^= (uint8_t)(1 << draw(8));
        if (harm == 1) input[at] = (uint8_t)draw(256);
        if (harm == 2) memmove(input + at, input + at + 1, (size_t)(--length - at));
        if (harm == 3) memmove(input + at + 1, input + at, (size_t)(length++ - at));
    }
    return length;
}

int main(void) {
    su_board board, before;
    su_init(&board, &config);
    su_init(&before, &config);
    uint8_t input[512], piece[400], frame[SU_MAX_FRAME];
    long failing = 0, failing_armed = 0, obeyed = 0;
    int held = 0;
    for (long n = 0; n < 1000000; n++) {
        int length = make_input(&board, input);
        for (int i = 0; i < length; i++) {
            uint8_t reply = su_receive(&board, input[i], frame);
            if (input[i]) {
                if (reply || board.wanted != before.wanted || board.armed != before.armed) return 5;
                if (held < (int)sizeof piece) piece[held] = input[i];
                held++;
                continue;
            }
            int sound = held <= (int)sizeof piece && passes_check(piece, held);
            before.reader = board.reader;
            if (!sound && (reply || memcmp(&before, &board, sizeof board))) {
                printf("input %ld failed its check, and changed the board\n", n);
                return 1;
            }
            failing += !sound;
            failing_armed += !sound && board.armed;
            obeyed += before.wanted != board.wanted;
            memcpy(&before, &board, sizeof board);
            held = 0;
        }
        if (draw(4) == 0) {
            su_inputs inputs = {draw(~0u), {draw(~0u), draw(~0u)}, 0, !draw(50), !draw(50)};
            su_tick(&board, &inputs);
            memcpy(&before, &board, sizeof board);
            if (!passes_check(frame, su_sample(&board, frame) - 1)) return 2;
            if (!board.armed && !STEPPER && board.action) return 3;
            if (abs((int)board.step_rate) > (int)config.top_step_rate) return 4;
        }
    }
    printf("%ld %ld %ld\n", failing, failing_armed, obeyed);
    return 0;
}

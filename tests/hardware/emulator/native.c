/* The firmware's C core, compiled for this machine, behind the same calls as the emulated chip. */
#include <stdlib.h>
#include <string.h>

#include "board.h"
#include "chip.h"
#include "config.h"

/* The clock and the counters start just short of their wraps. */
#define FIRST_US (0xFFFFFFFFu - 300000u)
#define FIRST_TICK (0xFFFFFFFFu - 40u)
#define FIRST_COUNT (0x7FFFFFFFu - 20u)

static const su_config config = SU_CONFIG;

typedef struct {
    chip_io *io;
    su_board board;
    int32_t origins[2];
    uint32_t now_us, into_tick_us;
    double steps, rate, slope;
} chip;

static void send(chip_io *io, const uint8_t *frame, uint8_t length) {
    memcpy(io->sent + io->sent_length, frame, length);
    io->sent_length += length;
}

void *chip_open(const char *image, const char *mcu, const chip_pins *pins, chip_io *io) {
    chip *c = calloc(1, sizeof *c);
    *c = (chip){.io = io, .origins = {io->counts[0], io->counts[1]}, .now_us = FIRST_US};
    su_init(&c->board, &config);
    c->board.tick = FIRST_TICK;
    return c;
}

void chip_run(void *opened, int32_t microseconds) {
    chip *c = opened;
    chip_io *io = c->io;
    uint8_t frame[SU_MAX_FRAME];
    for (int i = 0; i < io->received_length && io->sent_length < 2048; i++)
        send(io, frame, su_receive(&c->board, io->received[i], frame));
    io->received_length = 0;
    double dt = microseconds * 1e-6;
    c->steps += (c->rate + c->slope * dt / 2) * dt;
    c->rate += c->slope * dt;
    io->steps = (int32_t)c->steps;
    c->now_us += microseconds;
    if ((c->into_tick_us += microseconds) >= config.tick_us) {
        c->into_tick_us = 0;
        su_inputs inputs = {c->now_us, {0}, 0, io->switch_pressed, io->stop_pressed};
        inputs.counts[0] = FIRST_COUNT + (STEPPER ? io->steps : io->counts[0] - c->origins[0]);
        inputs.counts[config.axes - 1] = FIRST_COUNT + (io->counts[1] - c->origins[1]);
        su_tick(&c->board, &inputs);
        c->slope = (c->board.step_rate - c->rate) * 1e6 / config.tick_us;
        for (int copy = 0; copy <= (c->board.doubled_ticks > 0); copy++)
            send(io, frame, su_sample(&c->board, frame));
    }
    io->duty = c->board.action / (float)SU_FULL_ACTION;
}

void chip_close(void *opened) { free(opened); }

#include "board.h"

#include <string.h>

#define MAX_ENCODER_ERRORS 16 /* in one arming */
#define SETTLING_S 0.025f     /* a stepper eases into its top speed, as the model assumes */
#define FAR 0x3FFFFFFF        /* distances are clamped to this, so that sums can't overflow */

static uint16_t get16(const uint8_t *at) { return (uint16_t)(at[0] | (uint16_t)at[1] << 8); }
static uint32_t get32(const uint8_t *at) { return get16(at) | (uint32_t)get16(at + 2) << 16; }

static uint8_t *put16(uint8_t *at, uint16_t value) {
    *at++ = (uint8_t)value;
    *at++ = (uint8_t)(value >> 8);
    return at;
}

static uint8_t *put32(uint8_t *at, uint32_t value) {
    return put16(put16(at, (uint16_t)value), (uint16_t)(value >> 16));
}

static float clamp(float value, float low, float high) {
    return value < low ? low : value > high ? high : value;
}

void su_init(su_board *board, const su_config *config) {
    memset(board, 0, sizeof *board);
    board->config = config;
    board->lag = 255;
}

static void stop(su_board *board, uint8_t fault) {
    if (!board->armed) return;
    board->armed = 0;
    board->action = board->wanted = 0;
    board->fault = fault;
    board->epoch++;
}

static void arm(su_board *board, uint8_t flags, const uint8_t *bounds) {
    for (uint8_t axis = 0; axis < board->config->axes; axis++, bounds += 8) {
        uint32_t reach = get32(bounds + 4);
        board->fences[axis] = (su_fence){get32(bounds), reach < FAR ? (int32_t)reach : FAR, FAR};
    }
    board->homing = flags & 1;
    board->fault = SU_OK;
    board->wanted = 0;
    board->silent_ticks = 0;
    board->errors_at_arming = board->inputs.encoder_errors;
    board->epoch++;
    board->armed = 1;
}

/* Whether an answer is recent, and no older than the last one. */
static uint8_t note_answer(su_board *board, const uint8_t *body) {
    uint16_t age = (uint16_t)((uint16_t)board->tick - get16(body + 1));
    if (age > board->config->max_age_ticks || age > board->lag) return 0;
    board->lag = (uint8_t)age;
    return 1;
}

static uint8_t write_info(const su_config *config, uint8_t nonce, uint8_t *frame) {
    /* No flags, one action, and one tick of delay. */
    const uint8_t head[] = {'i', SU_VERSION, nonce, 0, config->axes, 1, 1};
    uint8_t *at = frame + 1;
    memcpy(at, head, sizeof head);
    at = put32(put32(at + sizeof head, config->tick_us), config->board_id);
    at = put32(put32(at, config->step_acceleration), config->top_step_rate);
    for (uint8_t axis = 0; axis < config->axes; axis++) {
        uint32_t bits;
        memcpy(&bits, &config->counts_per_unit[axis], sizeof bits);
        at = put32(at, bits);
    }
    for (const char *letter = config->axis_names; *letter; letter++) *at++ = (uint8_t)*letter;
    return su_seal(frame, (uint8_t)(at - frame - 1));
}

uint8_t su_receive(su_board *board, uint8_t byte, uint8_t reply[SU_MAX_FRAME]) {
    uint8_t length = su_read_byte(&board->reader, byte);
    const uint8_t *body = board->reader.body;
    if (length == 5 && body[0] == 'C') {
        if (note_answer(board, body) && board->armed) {
            int16_t action = (int16_t)get16(body + 3);
            board->wanted = action < -SU_FULL_ACTION ? -SU_FULL_ACTION : action;
            board->silent_ticks = 0;
        }
    } else if (length == 3 && body[0] == 'D') {
        note_answer(board, body);
        stop(board, SU_OK);
    } else if (length == 5 + 8 * board->config->axes && body[0] == 'A') {
        if (note_answer(board, body) && board->greeted && body[3] == board->epoch)
            arm(board, body[4], body + 5);
    } else if (length == 3 && body[0] == 'H') {
        board->greeted |= body[1] == SU_VERSION;
        return write_info(board->config, body[2], reply);
    }
    return 0;
}

/* A rig that was armed beyond a limit may come back, but go no further. */
static uint8_t crosses(su_fence *fence, uint32_t count) {
    uint32_t ahead = count - fence->centre, behind = fence->centre - count;
    uint32_t distance = ahead < behind ? ahead : behind;
    int32_t excess = (distance < FAR ? (int32_t)distance : FAR) - fence->reach;
    if (excess > fence->allowed) return 1;
    excess += fence->reach >> 6;
    if (excess < fence->allowed) fence->allowed = excess > 0 ? excess : 0;
    return 0;
}

static uint8_t beyond_limits(su_board *board) {
    const su_config *config = board->config;
    for (uint8_t axis = 0; axis < config->axes; axis++) {
        uint32_t count = board->inputs.counts[axis];
        if (axis == 0 && config->step_acceleration) { /* where it would stop, braking now */
            float rate = board->step_rate, speed = rate < 0 ? -rate : rate;
            count += (uint32_t)(int32_t)(rate * speed / (2.0f * (float)config->step_acceleration));
        }
        if (board->fences[axis].reach && crosses(&board->fences[axis], count)) return 1;
    }
    return 0;
}

static uint8_t find_fault(su_board *board) {
    const su_inputs *inputs = &board->inputs;
    uint16_t errors = (uint16_t)(inputs->encoder_errors - board->errors_at_arming);
    if (inputs->stop_pressed) return SU_STOP_BUTTON;
    if (inputs->switch_pressed && !board->homing) return SU_LIMIT_SWITCH;
    if (beyond_limits(board)) return SU_POSITION_LIMIT;
    if (errors >= MAX_ENCODER_ERRORS) return SU_ENCODER;
    if (board->silent_ticks >= board->config->timeout_ticks) return SU_COMMAND_TIMEOUT;
    return SU_OK;
}

/* The action is an acceleration. Zero is not a stop, so a stepper that is not armed brakes. */
static void steer_stepper(su_board *board) {
    const su_config *config = board->config;
    float tick_s = (float)config->tick_us * 1e-6f, rate = board->step_rate;
    float most = (float)config->step_acceleration * tick_s, top = (float)config->top_step_rate;
    float change;
    if (board->armed) {
        float ease = tick_s / (SETTLING_S + 0.5f * tick_s);
        change = most * (1.0f / SU_FULL_ACTION) * board->action;
        change = clamp(change, (-top - rate) * ease, (top - rate) * ease);
    } else {
        change = clamp(-rate, -most, most);
        board->action = (int16_t)(change / most * SU_FULL_ACTION);
    }
    board->step_rate = clamp(rate + change, -top, top);
}

void su_tick(su_board *board, const su_inputs *inputs) {
    board->inputs = *inputs;
    board->tick++;
    if (board->lag < 255) board->lag++;
    if (board->doubled_ticks) board->doubled_ticks--;
    if (board->armed) {
        if (++board->silent_ticks > 1) board->doubled_ticks = 255;
        uint8_t fault = find_fault(board);
        if (fault) stop(board, fault);
    }
    board->action = board->wanted;
    if (board->config->step_acceleration) steer_stepper(board);
}

uint8_t su_sample(const su_board *board, uint8_t frame[SU_MAX_FRAME]) {
    const su_inputs *inputs = &board->inputs;
    uint8_t *at = frame + 1;
    *at++ = 's';
    at = put32(put32(at, board->tick), inputs->time_us);
    *at++ = (uint8_t)(board->greeted | board->armed << 1 | (inputs->switch_pressed != 0) << 2);
    *at++ = board->fault;
    *at++ = board->epoch;
    *at++ = board->lag;
    at = put16(at, inputs->encoder_errors);
    for (uint8_t axis = 0; axis < board->config->axes; axis++) at = put32(at, inputs->counts[axis]);
    at = put16(at, (uint16_t)board->action);
    return su_seal(frame, (uint8_t)(at - frame - 1));
}

/* A swingup board's logic: arming, the command timeout, limits and latched faults.
 * Plain C99, with no hardware. A port feeds it bytes and ticks, and obeys its outputs. */
#ifndef SWINGUP_BOARD_H
#define SWINGUP_BOARD_H

#include "frames.h"

#define SU_VERSION 1
#define SU_MAX_AXES 2
#define SU_FULL_ACTION 32767

enum { SU_OK, SU_COMMAND_TIMEOUT, SU_POSITION_LIMIT, SU_LIMIT_SWITCH, SU_STOP_BUTTON, SU_ENCODER };

typedef struct {
    uint32_t tick_us;
    uint32_t board_id;
    uint32_t step_acceleration; /* steps/s² at full action; 0 for a DC motor */
    uint32_t top_step_rate;
    uint16_t timeout_ticks;
    uint16_t max_age_ticks;
    uint8_t axes;
    float counts_per_unit[SU_MAX_AXES];
    char axis_names[16];
} su_config;

typedef struct {
    uint32_t time_us;
    uint32_t counts[SU_MAX_AXES]; /* the motor's axis first; they may wrap */
    uint16_t encoder_errors;
    uint8_t switch_pressed, stop_pressed;
} su_inputs;

typedef struct {
    uint32_t centre;
    int32_t reach;   /* 0 for no limit */
    int32_t allowed; /* counts beyond the reach, for a rig that was armed out there */
} su_fence;

typedef struct {
    /* The outputs. */
    uint8_t armed;
    int16_t action;  /* for this tick */
    float step_rate; /* steps/s to reach, evenly, by the end of this tick */
    uint8_t doubled_ticks; /* while not 0, the link is losing frames: send each sample twice */

    const su_config *config;
    su_reader reader;
    su_inputs inputs;
    su_fence fences[SU_MAX_AXES];
    uint32_t tick;
    uint16_t silent_ticks, errors_at_arming;
    int16_t wanted;
    uint8_t greeted, homing, fault, epoch, lag;
} su_board;

void su_init(su_board *board, const su_config *config);

/* Takes one received byte. Returns the length of any frame to send from `reply`.
 * `armed` and `action` may drop to 0 here, and the motor must follow at once. */
uint8_t su_receive(su_board *board, uint8_t byte, uint8_t reply[SU_MAX_FRAME]);

/* Begins a tick: checks everything, and sets the outputs. */
void su_tick(su_board *board, const su_inputs *inputs);

/* Writes this tick's sample, and returns its length. */
uint8_t su_sample(const su_board *board, uint8_t frame[SU_MAX_FRAME]);

#endif

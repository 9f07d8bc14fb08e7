// A stepper on step and direction. An interrupt ramps the speed, and steps as its phase wraps.
#pragma once

static const int32_t ONE_STEP = 1L << 30;

static Counter steps;
static volatile int32_t target_rate, ramp;  // in ONE_STEP an interrupt; and the change in each
static volatile uint8_t *step_port, *direction_port;
static uint8_t step_mask, direction_mask;

ISR(TIMER1_COMPA_vect) {
    static int32_t rate, phase = ONE_STEP / 2;
    static int8_t due;
    // The pulse lasts as long as the sums below, and the direction is set a whole period ahead.
    if (due) {
        *step_port |= step_mask;
        steps.count += due;
    }
    int32_t gap = target_rate - rate, most = ramp;
    rate += gap > most ? most : gap < -most ? -most : gap;
    phase += rate;
    due = phase >= ONE_STEP ? 1 : phase < 0 ? -1 : 0;
    phase &= ONE_STEP - 1;
    *step_port &= ~step_mask;
    if (due > 0) *direction_port &= ~direction_mask;
    if (due < 0) *direction_port |= direction_mask;
}

static void motor_begin() {
    if (ENABLE_PIN != NO_PIN) {
        digitalWrite(ENABLE_PIN, HIGH);
        pinMode(ENABLE_PIN, OUTPUT);
    }
    pinMode(MOTOR_1_PIN, OUTPUT);
    pinMode(MOTOR_2_PIN, OUTPUT);
    step_port = portOutputRegister(digitalPinToPort(MOTOR_1_PIN));
    step_mask = digitalPinToBitMask(MOTOR_1_PIN);
    direction_port = portOutputRegister(digitalPinToPort(MOTOR_2_PIN));
    direction_mask = digitalPinToBitMask(MOTOR_2_PIN);
    TCCR1A = 0;
    TCCR1B = _BV(WGM12) | _BV(CS10);
    OCR1A = F_CPU / STEP_CLOCK_HZ - 1;
    TIMSK1 = _BV(OCIE1A);
}

static void motor_tick(const su_board &board) {
    static int32_t last_target;
    int32_t target = board.step_rate * ((float)ONE_STEP / STEP_CLOCK_HZ);
    int32_t slope = labs(target - last_target) * (1e6f / STEP_CLOCK_HZ / TICK_US) + 1;
    noInterrupts();
    target_rate = target;
    if (target != last_target) ramp = slope;  // else the last ramp may need to finish
    interrupts();
    last_target = target;
    // Once on, the driver stays on: it has to brake, and a free motor would lose its position.
    if (board.armed && ENABLE_PIN != NO_PIN) digitalWrite(ENABLE_PIN, LOW);
}

static void motor_disarm() {}  // the core brakes, from the next tick
static uint32_t motor_position() { return steps.position(); }

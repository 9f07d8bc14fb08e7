// A DC motor on an H-bridge, by Timer1's phase-correct PWM at 20 kHz.
#pragma once

static const uint16_t PWM_TOP = F_CPU / 2 / 20000;

static void set_pwm(uint8_t pin, uint16_t duty) {
    if (digitalPinToTimer(pin) == TIMER1A) OCR1A = duty;
    else OCR1B = duty;
}

static void begin_pwm(uint8_t pin) {
    set_pwm(pin, 0);
    TCCR1A |= digitalPinToTimer(pin) == TIMER1A ? _BV(COM1A1) : _BV(COM1B1);
}

static void drive(bool enabled, int16_t action) {
    uint16_t duty = ((uint32_t)abs(action) * PWM_TOP + 0x4000) >> 15;
#if TWO_PWM
    set_pwm(action < 0 ? MOTOR_1_PIN : MOTOR_2_PIN, 0);
    set_pwm(action < 0 ? MOTOR_2_PIN : MOTOR_1_PIN, duty);
#else
    digitalWrite(MOTOR_2_PIN, action < 0);
    set_pwm(MOTOR_1_PIN, duty);
#endif
    if (ENABLE_PIN != NO_PIN) digitalWrite(ENABLE_PIN, enabled);
}

static void motor_begin() {
    TCCR1A = _BV(WGM11);
    TCCR1B = _BV(WGM13) | _BV(CS10);
    ICR1 = PWM_TOP;
    begin_pwm(MOTOR_1_PIN);
    if (TWO_PWM) begin_pwm(MOTOR_2_PIN);
    pinMode(MOTOR_1_PIN, OUTPUT);
    pinMode(MOTOR_2_PIN, OUTPUT);
    if (ENABLE_PIN != NO_PIN) pinMode(ENABLE_PIN, OUTPUT);
}

static void motor_tick(const su_board &board) { drive(board.armed, board.action); }
static void motor_disarm() { drive(false, 0); }

static uint32_t motor_position() {
#ifdef MOTOR_ENCODER_PINS
    return motor_encoder.position();
#else
    return 0;  // a pendulum has only the pole's encoder
#endif
}

// swingup's firmware for the Uno, Nano and Mega. Upload it as it is.
// To change a pin or a setting, edit the rig file and run `swingup firmware` again.

#include <avr/sleep.h>
#include <avr/wdt.h>

extern "C" {
#include "board.h"
}
#include "config.h"
#include "encoders.h"
#if STEPPER
#include "stepper.h"
#else
#include "dc_motor.h"
#endif

static const su_config config = SU_CONFIG;
static su_board board;
static uint8_t frame[SU_MAX_FRAME];
static uint32_t next_tick_us;

static bool pressed(int8_t pin) {
    return pin != NO_PIN && digitalRead(pin) == (SWITCHES_NORMALLY_CLOSED ? HIGH : LOW);
}

static void tick(uint32_t now_us) {
    su_inputs inputs;
    inputs.time_us = now_us;
    inputs.counts[0] = motor_position();
    inputs.counts[config.axes - 1] = pole_encoder.position();
    inputs.encoder_errors = encoder_errors();
    inputs.switch_pressed = pressed(LIMIT_SWITCH_1_PIN) || pressed(LIMIT_SWITCH_2_PIN);
    inputs.stop_pressed = pressed(STOP_BUTTON_PIN);
    su_tick(&board, &inputs);
    motor_tick(board);
    uint8_t length = su_sample(&board, frame);
    Serial.write(frame, length);
    if (board.doubled_ticks) Serial.write(frame, length);
}

void setup() {
    MCUSR = 0;
    wdt_enable(WDTO_30MS);  // if this program hangs, a reset releases the motor
    motor_begin();
    const int8_t switches[] = {LIMIT_SWITCH_1_PIN, LIMIT_SWITCH_2_PIN, STOP_BUTTON_PIN};
    for (int8_t pin : switches)
        if (pin != NO_PIN) pinMode(pin, INPUT_PULLUP);
    encoders_begin();
    su_init(&board, &config);
    Serial.begin(BAUD);
    set_sleep_mode(SLEEP_MODE_IDLE);
    next_tick_us = micros() + config.tick_us;
}

void loop() {
    wdt_reset();
    uint32_t now_us = micros();
    int32_t left_us = next_tick_us - now_us;
    if (left_us <= 0) {
        next_tick_us += config.tick_us;
        tick(now_us);
    } else if (Serial.available()) {
        // A few bytes at a time, so that no flood of them can hold up a tick.
        for (uint8_t n = 0; n < 8 && Serial.available(); n++) {
            bool was_armed = board.armed;
            uint8_t length = su_receive(&board, Serial.read(), frame);
            if (was_armed && !board.armed) motor_disarm();
            if (length) Serial.write(frame, length);
        }
    } else if (left_us > 1100) {
        sleep_mode();  // until a byte, or the 1,024 µs timer behind micros()
    }
}

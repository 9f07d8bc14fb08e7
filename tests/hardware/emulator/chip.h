/* What a chip and the Python bench exchange for each slice of time. chip.py mirrors it. */
#include <stdint.h>

typedef struct {
    int32_t counts[2]; /* in: where the motor's and the pole's encoders are when the slice ends */
    int32_t switch_pressed, stop_pressed;
    int32_t received_length, sent_length;
    int32_t steps; /* out */
    float duty;    /* out: the bridge's signed drive */
    uint8_t received[4096], sent[4096];
} chip_io;

/* Each pin is its port's letter times 8, plus its bit; or 0 for none. */
typedef struct {
    int32_t encoders[2][2], motor[2], enable, limit_switch, stop_button;
    int32_t timer_pins[2]; /* OC1A and OC1B */
    int32_t stepper, two_pwm, normally_closed;
} chip_pins;

void *chip_open(const char *image, const char *mcu, const chip_pins *pins, chip_io *io);
void chip_run(void *chip, int32_t microseconds);
void chip_close(void *chip);

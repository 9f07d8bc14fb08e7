// Quadrature encoders, counted on every edge by pin-change interrupts.
#pragma once

static volatile uint16_t illegal_steps;

// By the last two readings of A and B. 2 means that both changed, so a count was missed.
static const int8_t QUADRATURE[16] = {0, 1, -1, 2, -1, 0, 2, 1, 1, 2, 0, -1, 2, -1, 1, 0};

// The interrupts count in 16 bits, which is quicker; each tick extends that to 32.
struct Counter {
    volatile uint16_t count;
    uint32_t total;

    uint32_t position() {
        noInterrupts();
        uint16_t now = count;
        interrupts();
        return total += (int16_t)(now - (uint16_t)total);
    }
};

template <uint8_t A_BIT, uint8_t B_BIT>
struct Encoder : Counter {
    uint8_t last;

    __attribute__((always_inline)) uint8_t phase(uint8_t port) {
        return (port & _BV(A_BIT) ? 1 : 0) | (port & _BV(B_BIT) ? 2 : 0);
    }

    __attribute__((always_inline)) void update(uint8_t port) {
        uint8_t now = phase(port);
        int8_t step = QUADRATURE[last << 2 | now];
        last = now;
        if (step == 2) illegal_steps++;
        else count += step;
    }

    void begin(uint8_t a_pin, uint8_t b_pin) {
        pinMode(a_pin, INPUT_PULLUP);  // most optical encoders have open collectors
        pinMode(b_pin, INPUT_PULLUP);
        delayMicroseconds(100);
        last = phase(*portInputRegister(digitalPinToPort(a_pin)));
        *digitalPinToPCMSK(a_pin) |= _BV(A_BIT) | _BV(B_BIT);
        PCICR |= _BV(digitalPinToPCICRbit(a_pin));
    }
};

static Encoder<POLE_ENCODER_BITS> pole_encoder;
#ifdef MOTOR_ENCODER_PINS
static Encoder<MOTOR_ENCODER_BITS> motor_encoder;
#endif

ISR(POLE_ENCODER_VECTOR) {
    uint8_t port = POLE_ENCODER_PORT;
    pole_encoder.update(port);
#if ENCODERS_SHARE_A_PORT
    motor_encoder.update(port);
#endif
}

#if defined(MOTOR_ENCODER_PINS) && !ENCODERS_SHARE_A_PORT
ISR(MOTOR_ENCODER_VECTOR) { motor_encoder.update(MOTOR_ENCODER_PORT); }
#endif

static void encoders_begin() {
    noInterrupts();
    pole_encoder.begin(POLE_ENCODER_PINS);
#ifdef MOTOR_ENCODER_PINS
    motor_encoder.begin(MOTOR_ENCODER_PINS);
#endif
    interrupts();
}

static uint16_t encoder_errors() {
    noInterrupts();
    uint16_t errors = illegal_steps;
    interrupts();
    return errors;
}

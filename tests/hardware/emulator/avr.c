/* A compiled Arduino image in simavr, with encoders, switches and a motor driver on its pins. */
#include <simavr/avr_extint.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_elf.h>
#include <stdlib.h>
#include <string.h>

#include "chip.h"

enum { CYCLES_PER_US = 16, TCCR1A = 0x80, ICR1 = 0x86, OCR1A = 0x88, MIN_PULSE_CYCLES = 31 };

typedef struct chip chip;
typedef struct {
    chip *chip;
    const int32_t *pins;
    int32_t count, target;
    avr_cycle_count_t interval;
} encoder;

struct chip {
    avr_t *avr;
    chip_io *io;
    chip_pins pins;
    encoder encoders[2];
    uint8_t driven[128], levels[128]; /* by port letter */
    int uart_full, step_high, top;
    avr_cycle_count_t end, step_rose;
};

static avr_irq_t *irq_of(chip *c, int pin) {
    return avr_io_getirq(c->avr, AVR_IOCTL_IOPORT_GETIRQ(pin / 8), pin % 8);
}

static void set_pin(chip *c, int pin, int level) {
    if (!pin) return;
    int port = pin / 8, bit = 1 << pin % 8;
    c->driven[port] |= bit;
    c->levels[port] = level ? c->levels[port] | bit : c->levels[port] & ~bit;
    /* Without this, simavr lets the pull-ups win at each write to the port. */
    avr_ioport_external_t outside = {.name = port, .mask = c->driven[port], .value = c->levels[port]};
    avr_ioctl(c->avr, AVR_IOCTL_IOPORT_SET_EXTERNAL(port), &outside);
    avr_raise_irq(irq_of(c, pin), level);
}

/* -1 for a pin that is not an output. */
static int output(chip *c, int pin) {
    avr_ioport_state_t state;
    avr_ioctl(c->avr, AVR_IOCTL_IOPORT_GETSTATE(pin / 8), &state);
    return state.ddr >> pin % 8 & 1 ? (int)(state.port >> pin % 8 & 1) : -1;
}

static void show_phase(encoder *e) {
    set_pin(e->chip, e->pins[0], (e->count + 1) >> 1 & 1);
    set_pin(e->chip, e->pins[1], e->count >> 1 & 1);
}

static avr_cycle_count_t on_edge(avr_t *avr, avr_cycle_count_t when, void *param) {
    encoder *e = param;
    if (e->count == e->target) return 0;
    e->count += e->target > e->count ? 1 : -1;
    show_phase(e);
    return when + e->interval;
}

/* A driver takes a step only if it is enabled, and the pulse lasts 1.9 µs. */
static void on_step(avr_irq_t *irq, uint32_t level, void *param) {
    chip *c = param;
    int enabled = !c->pins.enable || output(c, c->pins.enable) == 0;
    if (level && !c->step_high) c->step_rose = c->avr->cycle;
    if (!level && c->step_high && enabled && c->avr->cycle - c->step_rose >= MIN_PULSE_CYCLES)
        c->io->steps += output(c, c->pins.motor[1]) == 1 ? -1 : 1;
    c->step_high = level;
}

/* simavr makes no edges for phase-correct PWM, so the duty is read from Timer1's registers. */
static float duty_of(chip *c, int pin) {
    const uint8_t *r = c->avr->data;
    int level = output(c, pin), channel = pin == c->pins.timer_pins[1];
    if (level < 0) return 0;
    if (pin != c->pins.timer_pins[channel] || !(r[TCCR1A] & 0x80 >> 2 * channel)) return level;
    /* It also captures into ICR1 from pin 8, which a real chip does not while ICR1 is the top. */
    if (!c->top) c->top = r[ICR1] | r[ICR1 + 1] << 8;
    float top = r[TCCR1A] & 2 ? c->top : 255;
    return (r[OCR1A + 2 * channel] | r[OCR1A + 2 * channel + 1] << 8) / top;
}

static void on_byte(avr_irq_t *irq, uint32_t byte, void *param) {
    chip_io *io = ((chip *)param)->io;
    if (io->sent_length < (int)sizeof io->sent) io->sent[io->sent_length++] = byte;
}

static void on_room(avr_irq_t *irq, uint32_t value, void *c) { ((chip *)c)->uart_full = 0; }
static void on_full(avr_irq_t *irq, uint32_t value, void *c) { ((chip *)c)->uart_full = value; }
static void no_sleep(avr_t *avr, avr_cycle_count_t cycles) {}
static void no_log(avr_t *avr, int level, const char *format, va_list arguments) {}
static avr_cycle_count_t wake(avr_t *avr, avr_cycle_count_t when, void *param) { return 0; }
static avr_irq_t *uart(chip *c, int n) { return avr_io_getirq(c->avr, AVR_IOCTL_UART_GETIRQ('0'), n); }

/* simavr's Mega lacks port K's pin-change interrupt: vector 11, PCMSK2, and bit 2 of PCICR. */
static void complete_mega(avr_t *avr) {
    for (avr_io_t *io = avr->io_port; io; io = io->next) {
        avr_ioport_t *port = (avr_ioport_t *)io;
        if (strcmp(io->kind, "port") || port->name != 'K' || port->r_pcint) continue;
        port->r_pcint = 0x6D;
        port->pcint.vector = 11;
        port->pcint.enable = (avr_regbit_t)AVR_IO_REGBIT(0x68, 2);
        port->pcint.raised = (avr_regbit_t)AVR_IO_REGBIT(0x3B, 2);
        avr_register_vector(avr, &port->pcint);
    }
}

void *chip_open(const char *image, const char *mcu, const chip_pins *pins, chip_io *io) {
    chip *c = calloc(1, sizeof *c);
    elf_firmware_t firmware = {0};
    avr_global_logger_set(no_log);
    if (elf_read_firmware(image, &firmware) || !(c->avr = avr_make_mcu_by_name(mcu))) return NULL;
    avr_init(c->avr);
    complete_mega(c->avr);
    firmware.frequency = CYCLES_PER_US * 1000000;
    avr_load_firmware(c->avr, &firmware);
    c->avr->sleep = no_sleep;
    /* Or simavr polls these unused interrupts at every cycle while their pins are low. */
    for (int n = 0; n < 8; n++) avr_extint_set_strict_lvl_trig(c->avr, n, 0);
    c->io = io;
    c->pins = *pins;
    uint32_t flags = 0;
    avr_ioctl(c->avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
    avr_irq_register_notify(uart(c, UART_IRQ_OUTPUT), on_byte, c);
    avr_irq_register_notify(uart(c, UART_IRQ_OUT_XON), on_room, c);
    avr_irq_register_notify(uart(c, UART_IRQ_OUT_XOFF), on_full, c);
    if (pins->stepper) avr_irq_register_notify(irq_of(c, pins->motor[0]), on_step, c);
    for (int i = 0; i < 2; i++) {
        c->encoders[i] = (encoder){c, c->pins.encoders[i], io->counts[i], io->counts[i], 0};
        show_phase(&c->encoders[i]);
    }
    return c;
}

void chip_run(void *opened, int32_t microseconds) {
    chip *c = opened;
    chip_io *io = c->io;
    avr_cycle_count_t cycles = (avr_cycle_count_t)microseconds * CYCLES_PER_US;
    set_pin(c, c->pins.limit_switch, io->switch_pressed == c->pins.normally_closed);
    set_pin(c, c->pins.stop_button, io->stop_pressed == c->pins.normally_closed);
    for (int i = 0; i < 2; i++) {
        encoder *e = &c->encoders[i];
        e->target = io->counts[i];
        if (e->target == e->count) continue;
        e->interval = cycles / abs(e->target - e->count);
        avr_cycle_timer_register(c->avr, e->interval / 2, on_edge, e);
    }
    int fed = 0;
    while (fed < io->received_length && !c->uart_full)
        avr_raise_irq(uart(c, UART_IRQ_INPUT), io->received[fed++]);
    memmove(io->received, io->received + fed, io->received_length -= fed);

    c->end += cycles;
    if (c->end > c->avr->cycle) avr_cycle_timer_register(c->avr, c->end - c->avr->cycle, wake, c);
    while (c->avr->cycle < c->end)
        if (avr_run(c->avr) == cpu_Crashed) abort();

    float first = duty_of(c, c->pins.motor[0]), second = duty_of(c, c->pins.motor[1]);
    io->duty = c->pins.two_pwm ? first - second : second ? -first : first;
    if (c->pins.enable && output(c, c->pins.enable) != 1) io->duty = 0;
}

/* Sends the program into a loop that it never leaves, with its interrupts still running. */
void chip_hang(void *opened) {
    avr_t *avr = ((chip *)opened)->avr;
    while (avr->state != cpu_Sleeping) avr_run(avr);
    avr->pc = avr->flashend - 1;
    avr->flash[avr->pc] = 0xFF, avr->flash[avr->pc + 1] = 0xCF; /* rjmp .-2 */
}

void chip_close(void *opened) {
    avr_terminate(((chip *)opened)->avr);
    free(opened);
}

// The least that a `lines:` board needs: an Uno or Nano with a DC-motor cart-pole.
// Start it with the cart in the middle and the pole hanging still. It calibrates nothing:
// a positive action must raise x, and theta must rise as the upright pole leans toward +x.

const int PWM_PIN = 9, DIRECTION_PIN = 10, ENABLE_PIN = 8;
const float METRES_PER_COUNT = 1.0 / 14537, RADIANS_PER_COUNT = TWO_PI / 2400;  // negate to reverse
const unsigned long TICK_MS = 10, TIMEOUT_MS = 50;

struct Encoder {
    volatile long count;
    byte last;
    void update(byte now) {
        static const int8_t step[16] = {0, 1, -1, 0, -1, 0, 0, 1, 1, 0, 0, -1, 0, -1, 1, 0};
        count += step[last << 2 | now];
        last = now;
    }
} cart, pole;

ISR(PCINT2_vect) { cart.update(PIND >> 2 & 3); }  // pins 2 and 3
ISR(PCINT1_vect) { pole.update(PINC & 3); }       // pins A0 and A1

float wanted;
unsigned long tick_ms, command_ms;
char line[16];
byte length;

void setup() {
    pinMode(DIRECTION_PIN, OUTPUT);
    pinMode(ENABLE_PIN, OUTPUT);
    PORTD |= 0b1100;  // pull-ups
    PORTC |= 0b0011;
    delay(1);
    cart.last = PIND >> 2 & 3;
    pole.last = PINC & 3;
    PCMSK2 = 0b1100;
    PCMSK1 = 0b0011;
    PCICR = _BV(PCIE2) | _BV(PCIE1);
    Serial.begin(115200);
}

void loop() {
    if (Serial.available()) {
        char letter = Serial.read();
        if (letter == '\n') {
            line[length] = 0;
            length = 0;
            wanted = atof(line);
            command_ms = millis();
        } else if (length < sizeof line - 1) {
            line[length++] = letter;
        }
    }
    if (millis() - tick_ms < TICK_MS) return;
    tick_ms += TICK_MS;

    // Without this, the motor would run on when the computer stops.
    if (millis() - command_ms > TIMEOUT_MS - TICK_MS || isnan(wanted)) wanted = 0;
    float applied = constrain(wanted, -1, 1);
    digitalWrite(ENABLE_PIN, applied != 0);
    digitalWrite(DIRECTION_PIN, applied < 0);
    analogWrite(PWM_PIN, fabs(applied) * 255 + 0.5);

    noInterrupts();
    long x = cart.count, theta = pole.count;
    interrupts();
    // A float has too few digits for a clock, so the seconds are printed from whole numbers.
    char time[16];
    sprintf(time, "%lu.%03lu,", tick_ms / 1000, tick_ms % 1000);
    Serial.print(time);
    Serial.print(x * METRES_PER_COUNT, 5);
    Serial.print(',');
    Serial.print(PI + theta * RADIANS_PER_COUNT, 4);
    Serial.print(',');
    Serial.println(applied, 3);
}

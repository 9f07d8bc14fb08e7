#include "frames.h"

/* Polynomial 0x1021, a byte at a time, with no table to fill an AVR's memory. */
static uint16_t crc_add(uint16_t crc, uint8_t byte) {
    uint8_t x = (uint8_t)(crc >> 8) ^ byte;
    x ^= x >> 4;
    return (uint16_t)((crc << 8) ^ ((uint16_t)x << 12) ^ ((uint16_t)x << 5) ^ x);
}

static void keep(su_reader *reader, uint8_t byte) {
    if (reader->length == sizeof reader->body) {
        reader->overflow = 1;
        return;
    }
    reader->crc = crc_add(reader->length ? reader->crc : 0xFFFF, byte);
    reader->body[reader->length++] = byte;
}

uint8_t su_read_byte(su_reader *reader, uint8_t byte) {
    if (byte == 0) {
        uint8_t length = reader->length;
        uint8_t sound = !reader->overflow && !reader->run && length > 2 && reader->crc == 0;
        reader->length = reader->run = reader->started = reader->overflow = 0;
        return sound ? (uint8_t)(length - 2) : 0;
    }
    if (reader->run) {
        reader->run--;
        keep(reader, byte);
    } else {
        if (reader->started) keep(reader, 0);
        reader->started = 1;
        reader->run = (uint8_t)(byte - 1);
    }
    return 0;
}

uint8_t su_seal(uint8_t *frame, uint8_t body_length) {
    uint16_t crc = 0xFFFF;
    uint8_t end = 1, block = 0;
    while (end <= body_length) crc = crc_add(crc, frame[end++]);
    frame[end++] = (uint8_t)(crc >> 8);
    frame[end++] = (uint8_t)crc;
    frame[end] = 0;
    /* Below 254 bytes, COBS just turns each zero into the distance to the next. */
    for (uint8_t at = 1; at <= end; at++) {
        if (frame[at] == 0) {
            frame[block] = (uint8_t)(at - block);
            block = at;
        }
    }
    return (uint8_t)(end + 1);
}

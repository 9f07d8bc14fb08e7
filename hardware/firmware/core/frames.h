/* Frames: COBS around a body and its CRC-16, ended by a zero. Plain C99, with no hardware. */
#ifndef SWINGUP_FRAMES_H
#define SWINGUP_FRAMES_H

#include <stdint.h>

#define SU_MAX_BODY 48
#define SU_MAX_FRAME (SU_MAX_BODY + 4)

/* Start it zeroed. */
typedef struct {
    uint8_t body[SU_MAX_BODY + 2];
    uint8_t length;
    uint8_t run;      /* bytes left in this COBS block */
    uint8_t started;  /* a block has begun, so the next one stands for a zero */
    uint8_t overflow;
    uint16_t crc;
} su_reader;

/* Returns the length of `reader->body` when `byte` ends a frame that passes its check, else 0. */
uint8_t su_read_byte(su_reader *reader, uint8_t byte);

/* The body is at `frame + 1`, in a buffer of SU_MAX_FRAME. Returns the frame's length. */
uint8_t su_seal(uint8_t *frame, uint8_t body_length);

#endif

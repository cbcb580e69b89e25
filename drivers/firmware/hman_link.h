/* The device side of hman-control's serial link. docs/robots/serial.md describes the wire.
 *
 * C99 with IEEE 754 floats. No allocation, no globals, and of the library only memcpy, memset,
 * fabsf and sqrtf. Do not build with -ffast-math, which removes the checks for NaN.
 */
#ifndef HMAN_LINK_H
#define HMAN_LINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HMAN_LINK_VERSION 1
#define HMAN_LONGEST_FRAME 64

/* One reading of the board. It is all zeros when the hook receives it. */
typedef struct {
    uint32_t micros;   /* A free-running clock, which may wrap. */
    int32_t counts[2]; /* Zero at power-up or, if homed, at home. */
    float sensed[2];   /* The person's force on the handle along x and y, in newtons. */
    uint8_t sync;      /* The level of the sync input. */
    bool homed;        /* Whether the counts are measured from a fixed place. */
    bool blocked;      /* A stop button or an amplifier fault: cuts the motors, and latches. */
} hman_sample;

/* What a board provides. No hook may wait. */
typedef struct {
    void (*sample)(hman_sample *sample);
    /* Levels from -1 to 1, proportional to torque. A positive level raises that motor's count. */
    void (*drive)(float level0, float level1);
    /* Copies up to `capacity` received bytes, and returns how many. */
    size_t (*read)(uint8_t *bytes, size_t capacity);
    /* Queues the bytes for sending, or drops them if there is no room. */
    void (*write)(const uint8_t *bytes, size_t count);
    uint32_t tick_micros; /* The period at which hman_link_tick is called: 10000 at most. */
    bool has_force_sensor;
    bool has_sync_input;
} hman_board;

typedef struct {
    float position[2], velocity[2], stiffness, damping, force[2], force_limit;
} hman_impedance;

/* The link's whole state. Its fields are private. */
typedef struct {
    hman_board board;
    hman_sample sample;
    float count_rate[2];
    uint8_t frame[HMAN_LONGEST_FRAME];
    size_t frame_length;
    uint32_t session, ack, run, state_seq, state_micros;
    uint32_t acked_at, commanded_at, target_at, state_due_at;
    float metres_per_count, newtons_at_full_drive;
    hman_impedance target;
    uint8_t status;
    bool streaming;
} hman_link;

/* Starts with the motors off. */
void hman_link_init(hman_link *link, const hman_board *board);

/* Samples, obeys the host, drives the motors and reports. Call it from one context only, at a
 * steady rate: 1 kHz is usual. If the calls stop, so does the watchdog, so feed the chip's own
 * watchdog from the same place. */
void hman_link_tick(hman_link *link);

#ifdef __cplusplus
}
#endif

#endif

#include "hman_link.h"

#include <math.h>
#include <string.h>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "hman_link.c must see NaN to refuse it: build it without -ffast-math"
#endif

enum { HELLO = 0x01, RELEASE = 0x02, SETPOINT = 0x03, STOP = 0x04 };
enum { WELCOME = 0x81, STATE = 0x82, STOP_DONE = 0x84 };
enum { RELEASED, POWERED, EXPIRED, REFUSED, BLOCKED, STOPPED };

#define WATCHDOG_MICROS 40000UL
#define TARGET_COAST_MICROS 10000UL
#define STREAM_LEASE_MICROS 100000UL
#define VELOCITY_FILTER_SECONDS 0.002f
#define BYTES_PER_TICK 1024

#define MAX_POSITION 10.0f
#define MAX_SPEED 50.0f
#define MAX_STIFFNESS 20000.0f
#define MAX_DAMPING 1000.0f
#define MAX_FORCE 1000.0f

/* Fields, little-endian whatever the chip. Each call advances the cursor. */

static uint32_t get_u32(const uint8_t **at) {
    uint32_t value = 0;
    for (int shift = 0; shift < 32; shift += 8) value |= (uint32_t)*(*at)++ << shift;
    return value;
}

static float get_float(const uint8_t **at) {
    uint32_t bits = get_u32(at);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void put_u32(uint8_t **at, uint32_t value) {
    for (int shift = 0; shift < 32; shift += 8) *(*at)++ = (uint8_t)(value >> shift);
}

static void put_float(uint8_t **at, float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_u32(at, bits);
}

static uint32_t crc32(const uint8_t *bytes, size_t count) {
    uint32_t crc = 0xFFFFFFFFUL;
    while (count--) {
        crc ^= *bytes++;
        for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320U : 0);
    }
    return ~crc;
}

/* Appends the CRC, and writes one COBS frame: each zero becomes the distance to the next. */
static void send_packet(hman_link *link, uint8_t *packet, uint8_t *end) {
    uint8_t frame[HMAN_LONGEST_FRAME + 2] = {0};
    size_t code = 1, length = 2;
    put_u32(&end, crc32(packet, (size_t)(end - packet)));
    for (; packet < end; packet++, length++) {
        frame[length] = *packet;
        if (*packet == 0) {
            frame[code] = (uint8_t)(length - code);
            code = length;
        }
    }
    frame[code] = (uint8_t)(length - code);
    link->board.write(frame, length + 1);
}

/* The handle. Every range check is written so that NaN fails it. */

static bool between(float low, float value, float high) { return low <= value && value <= high; }

static bool within(const float pair[2], float bound) {
    return fabsf(pair[0]) <= bound && fabsf(pair[1]) <= bound;
}

static float seconds(uint32_t micros) { return (float)micros * 1e-6f; }

static void handle_from_counts(const hman_link *link, float q0, float q1, float xy[2]) {
    xy[0] = -0.5f * link->metres_per_count * (q0 + q1);
    xy[1] = 0.5f * link->metres_per_count * (q0 - q1);
}

static void locate_handle(const hman_link *link, float position[2], float velocity[2]) {
    const int32_t *counts = link->sample.counts;
    handle_from_counts(link, (float)counts[0], (float)counts[1], position);
    handle_from_counts(link, link->count_rate[0], link->count_rate[1], velocity);
}

static void take_sample(hman_link *link) {
    hman_sample last = link->sample;
    memset(&link->sample, 0, sizeof link->sample);
    link->board.sample(&link->sample);
    float dt = seconds(link->sample.micros - last.micros);
    for (int motor = 0; motor < 2; motor++) {
        float moved = (float)((int64_t)link->sample.counts[motor] - last.counts[motor]);
        float *rate = &link->count_rate[motor];
        *rate = (*rate * VELOCITY_FILTER_SECONDS + moved) / (VELOCITY_FILTER_SECONDS + dt);
    }
}

static void switch_off(hman_link *link, uint8_t reason) {
    if (link->status == POWERED || reason == STOPPED) link->status = reason;
    link->board.drive(0.0f, 0.0f);
}

static void render(hman_link *link, const float position[2], const float velocity[2]) {
    const hman_impedance *target = &link->target;
    uint32_t coast = link->sample.micros - link->commanded_at;
    if (coast > TARGET_COAST_MICROS) coast = TARGET_COAST_MICROS;
    float ahead = seconds(link->commanded_at - link->target_at + coast);
    float force[2];
    for (int axis = 0; axis < 2; axis++) {
        float stretch = target->position[axis] + target->velocity[axis] * ahead - position[axis];
        force[axis] = target->force[axis] + target->stiffness * stretch +
                      target->damping * (target->velocity[axis] - velocity[axis]);
    }
    float size = sqrtf(force[0] * force[0] + force[1] * force[1]);
    float scale = size > target->force_limit ? target->force_limit / size : 1.0f;
    float cable0 = 0.5f * scale * (force[1] - force[0]);
    float cable1 = -0.5f * scale * (force[0] + force[1]);
    /* Both motors saturate together, which keeps the force's direction. */
    float full = link->newtons_at_full_drive;
    if (fabsf(cable0) > full) full = fabsf(cable0);
    if (fabsf(cable1) > full) full = fabsf(cable1);
    link->board.drive(cable0 / full, cable1 / full);
}

/* Messages. */

/* Notes that the host is there, and tells whether its message is newer than all before. */
static bool acknowledge(hman_link *link, uint32_t seq) {
    if (seq <= link->ack) return false;
    link->ack = seq;
    link->acked_at = link->sample.micros;
    if (!link->streaming) link->state_due_at = link->sample.micros;
    link->streaming = true;
    return true;
}

static void send_welcome(hman_link *link, uint32_t session, uint32_t seq) {
    uint8_t packet[HMAN_LONGEST_FRAME], *at = packet;
    *at++ = WELCOME;
    *at++ = HMAN_LINK_VERSION;
    put_u32(&at, session);
    put_u32(&at, seq);
    put_float(&at, 1.41421356f * link->newtons_at_full_drive);
    put_float(&at, seconds(link->board.tick_micros));
    put_float(&at, VELOCITY_FILTER_SECONDS + 0.5f * seconds(link->board.tick_micros));
    *at++ = link->sample.homed;
    *at++ = link->board.has_force_sensor;
    *at++ = link->board.has_sync_input;
    send_packet(link, packet, at);
}

static void on_hello(hman_link *link, const uint8_t *at) {
    uint32_t session = get_u32(&at), seq = get_u32(&at);
    float period = get_float(&at), metres = get_float(&at), newtons = get_float(&at);
    if (session == 0 || !between(0.0f, period, 0.02f) || !between(1e-9f, metres, 1.0f) ||
        !between(0.0f, newtons, MAX_FORCE))
        return;
    if (session == link->session && seq <= link->ack) return;
    switch_off(link, RELEASED);
    if (session != link->session) {
        link->session = session;
        link->run = link->state_seq = 0;
        link->status = RELEASED;
    }
    link->ack = seq;
    link->streaming = false;
    link->state_micros = (uint32_t)(period * 1e6f + 0.5f);
    link->metres_per_count = metres;
    link->newtons_at_full_drive = newtons;
    send_welcome(link, session, seq);
}

static void on_setpoint(hman_link *link, const uint8_t *at) {
    if (!acknowledge(link, get_u32(&at))) return;
    uint32_t run = get_u32(&at), answers = get_u32(&at);
    hman_impedance target;
    for (int axis = 0; axis < 2; axis++) target.position[axis] = get_float(&at);
    for (int axis = 0; axis < 2; axis++) target.velocity[axis] = get_float(&at);
    target.stiffness = get_float(&at);
    target.damping = get_float(&at);
    for (int axis = 0; axis < 2; axis++) target.force[axis] = get_float(&at);
    target.force_limit = get_float(&at);

    bool starting = run > link->run;
    if (starting) link->run = run;
    if (starting && link->status != STOPPED) link->status = POWERED;
    if (link->status != POWERED || run != link->run) return;
    if (!(within(target.position, MAX_POSITION) && within(target.velocity, MAX_SPEED) &&
          between(0.0f, target.stiffness, MAX_STIFFNESS) &&
          between(0.0f, target.damping, MAX_DAMPING) && within(target.force, MAX_FORCE) &&
          between(0.0f, target.force_limit, MAX_FORCE) && link->newtons_at_full_drive > 0.0f)) {
        switch_off(link, REFUSED);
    } else if (link->sample.micros - answers < WATCHDOG_MICROS) {
        link->target = target;
        link->target_at = answers;
        link->commanded_at = link->sample.micros;
    } else if (starting) {
        switch_off(link, EXPIRED);
    }
}

static void on_stop(hman_link *link, const uint8_t *token) {
    uint8_t packet[HMAN_LONGEST_FRAME] = {STOP_DONE};
    switch_off(link, STOPPED);
    memcpy(packet + 1, token, 4);
    send_packet(link, packet, packet + 5);
}

/* Undoes COBS in place, checks the CRC, and obeys the message if there is one. */
static void on_frame(hman_link *link, uint8_t *frame, size_t length) {
    if (length < 7 || length > HMAN_LONGEST_FRAME) return;
    size_t code = frame[0];
    while (code < length) {
        size_t next = code + frame[code];
        frame[code] = 0;
        code = next;
    }
    const uint8_t *at = frame + 2, *crc = frame + length - 4;
    size_t fields = length - 6;
    if (code != length || get_u32(&crc) != crc32(frame + 1, fields + 1)) return;

    uint8_t type = frame[1];
    if (type == STOP && fields == 4) {
        on_stop(link, at);
    } else if (type == HELLO && *at != HMAN_LINK_VERSION) {
        send_welcome(link, 0, 0);
    } else if (type == HELLO && fields == 21) {
        on_hello(link, at + 1);
    } else if (link->session == 0 || get_u32(&at) != link->session) {
        return;
    } else if (type == RELEASE && fields == 8) {
        acknowledge(link, get_u32(&at));
        switch_off(link, RELEASED);
    } else if (type == SETPOINT && fields == 52) {
        on_setpoint(link, at);
    }
}

static void receive(hman_link *link) {
    uint8_t bytes[32];
    size_t count, total = 0;
    while (total < BYTES_PER_TICK && (count = link->board.read(bytes, sizeof bytes)) > 0) {
        total += count;
        for (size_t i = 0; i < count; i++) {
            if (bytes[i] == 0) {
                on_frame(link, link->frame, link->frame_length);
                link->frame_length = 0;
            } else if (link->frame_length < HMAN_LONGEST_FRAME) {
                link->frame[link->frame_length++] = bytes[i];
            } else {
                link->frame_length = HMAN_LONGEST_FRAME + 1;
            }
        }
    }
}

static void send_state(hman_link *link, const float position[2], const float velocity[2]) {
    uint8_t packet[HMAN_LONGEST_FRAME], *at = packet;
    *at++ = STATE;
    put_u32(&at, link->session);
    put_u32(&at, ++link->state_seq);
    put_u32(&at, link->ack);
    put_u32(&at, link->run);
    put_u32(&at, link->sample.micros);
    put_float(&at, seconds(link->sample.micros - link->acked_at));
    *at++ = link->status;
    for (int axis = 0; axis < 2; axis++) put_float(&at, position[axis]);
    for (int axis = 0; axis < 2; axis++) put_float(&at, velocity[axis]);
    for (int axis = 0; axis < 2; axis++) put_float(&at, link->sample.sensed[axis]);
    *at++ = link->sample.sync;
    send_packet(link, packet, at);
}

void hman_link_init(hman_link *link, const hman_board *board) {
    memset(link, 0, sizeof *link);
    link->board = *board;
    board->drive(0.0f, 0.0f);
    board->sample(&link->sample);
}

void hman_link_tick(hman_link *link) {
    take_sample(link);
    uint32_t now = link->sample.micros;
    /* Before reading, so that commands that queued up during a stall cannot hide it. */
    if (link->status == POWERED && now - link->commanded_at >= WATCHDOG_MICROS)
        switch_off(link, EXPIRED);
    receive(link);

    float position[2], velocity[2];
    locate_handle(link, position, velocity);
    if (link->sample.blocked) switch_off(link, BLOCKED);
    if (!within(position, MAX_POSITION) || !within(velocity, MAX_SPEED)) switch_off(link, REFUSED);
    if (link->status == POWERED) render(link, position, velocity);
    else link->board.drive(0.0f, 0.0f);

    if (now - link->acked_at >= STREAM_LEASE_MICROS) link->streaming = false;
    /* The state goes out on the tick nearest to when it is due. */
    uint32_t late = now + link->board.tick_micros / 2 - link->state_due_at;
    if (link->streaming && late < 0x80000000UL) {
        link->state_due_at = now + link->state_micros;
        send_state(link, position, velocity);
    }
}

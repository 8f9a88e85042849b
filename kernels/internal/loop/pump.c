/* A stream's messages go one way and its credits the other. Each stream sends as fast as its own link
 * takes them, so the work goes to whichever is free. Credits keep a library from piling up messages
 * that nobody has asked for, and let both sides end with the same count. */
#define _GNU_SOURCE
#include "pump.h"
#include "messages.h"

#include <pthread.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    CREDITS_PER_WINDOW = 4, /* a receiver renews its grant when so much of it is used */
    CREDITS_PER_TOTAL = 64, /* and reports its count at least as exactly as this */
};

/* The counts wrap around. */
struct credit {
    uint32_t granted, received, last, check;
};

struct stream {
    alignas(64) struct lt_loop *loop;
    enum lt_role role;
    uint64_t first;            /* messages that the link had received before */
    uint64_t granted, started; /* messages */
    uint64_t reported;         /* as received, in the latest credit */
    int last;                  /* that credit ends the stream */
    int listening;             /* for a credit */

    /* Other threads read these. */
    _Atomic uint64_t bytes, moved;
    _Atomic enum lt_state state;
};

struct thread {
    struct lt_pump *pump;
    unsigned number;
    int alive; /* it is a thread of its own */
    pthread_t id;
    uint64_t moved;
    int64_t moved_at;
};

struct lt_pump {
    struct lt_credit_rule rule;
    int shared;
    int64_t began;
    _Atomic int finishing, halting, partial;
    unsigned threads, count;
    struct thread thread[LT_MAX_THREADS];
    struct stream streams[];
};

#define LOAD(field) atomic_load_explicit(&(field), memory_order_relaxed)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_relaxed)

struct lt_pump *lt_pump_new(unsigned streams, struct lt_credit_rule rule, int shared) {
    size_t bytes = sizeof(struct lt_pump) + streams * sizeof(struct stream);
    struct lt_pump *pump = aligned_alloc(alignof(struct lt_pump), bytes);
    if (!pump)
        return NULL;
    memset(pump, 0, bytes);
    pump->rule = rule;
    pump->shared = shared;
    pump->threads = 1;
    return pump;
}

void lt_pump_add(struct lt_pump *pump, struct lt_loop *loop, enum lt_role role) {
    struct stream *s = &pump->streams[pump->count++];
    s->loop = loop;
    s->role = role;
    s->first = loop->receives;
}

static uint32_t check_of(const struct credit *credit) {
    return ~(credit->granted ^ credit->received ^ credit->last);
}

/* An empty message counts as a byte. */
static uint64_t bytes_of(const struct stream *s, uint64_t messages) {
    return messages * (s->loop->bytes ? s->loop->bytes : 1);
}

static uint64_t allowed_ahead(const struct lt_pump *pump, uint64_t received, int64_t now) {
    const struct lt_credit_rule *rule = &pump->rule;
    int64_t elapsed = now - pump->began;
    double recent = elapsed > rule->horizon ? (double)received * rule->horizon / elapsed : received;
    return recent < rule->least ? rule->least : recent > rule->most ? rule->most : (uint64_t)recent;
}

static enum lt_outcome grant(struct lt_pump *pump, struct stream *s, uint64_t received, int64_t now) {
    uint64_t ahead = allowed_ahead(pump, received, now), news = received - s->reported;
    int due = !s->granted || news * CREDITS_PER_WINDOW >= ahead || news * CREDITS_PER_TOTAL > received;
    s->last = LOAD(pump->finishing);
    if (!due && !s->last)
        return LT_DONE;
    if (!s->last && received + ahead > s->granted)
        s->granted = received + ahead;
    s->reported = received;
    struct credit credit = {.granted = s->granted, .received = received, .last = s->last};
    credit.check = check_of(&credit);
    memcpy(s->loop->token_out, &credit, sizeof credit);
    return send_from(s->loop, s->loop->token_out, sizeof credit);
}

static enum lt_outcome receive_stream(struct lt_pump *pump, struct stream *s, int64_t now) {
    struct lt_loop *loop = s->loop;
    const struct lt_link *link = loop->link;
    uint64_t received = link->received - s->first;
    STORE(s->bytes, bytes_of(s, received) + link->partial);
    if (link->partial && !LOAD(pump->partial))
        STORE(pump->partial, 1);
    if (!s->last && link->sent == loop->sends)
        TRY(grant(pump, s, received, now));
    for (; s->started < s->granted && s->started - received < link->window; s->started++)
        TRY(receive_next(loop));
    return LT_DONE;
}

static enum lt_outcome take_credit(struct lt_pump *pump, struct stream *s) {
    struct credit credit;
    memcpy(&credit, s->loop->token_in, sizeof credit);
    if (credit.check != check_of(&credit))
        return LT_GARBLED;
    s->granted += credit.granted - (uint32_t)s->granted;
    s->reported += credit.received - (uint32_t)s->reported;
    s->last = credit.last;
    s->listening = 0;
    STORE(s->bytes, bytes_of(s, s->reported));
    if (s->last)
        lt_pump_finish(pump);
    return LT_DONE;
}

static enum lt_outcome send_stream(struct lt_pump *pump, struct stream *s) {
    struct lt_loop *loop = s->loop;
    const struct lt_link *link = loop->link;
    if (s->listening && link->received == loop->receives)
        TRY(take_credit(pump, s));
    if (!s->listening && !s->last) {
        s->listening = 1;
        TRY(receive_into(loop, loop->token_in, sizeof(struct credit)));
    }
    uint64_t room = link->window - (loop->sends - link->sent);
    for (; s->started < s->granted && room; s->started++, room--)
        TRY(send_next(loop));
    return LT_DONE;
}

static enum lt_outcome swap_once(struct stream *s) {
    if (s->last)
        return LT_DONE;
    s->last = 1;
    TRY(send_next(s->loop));
    return receive_next(s->loop);
}

static enum lt_outcome advance(struct lt_pump *pump, struct stream *s, int64_t now) {
    struct lt_loop *loop = s->loop;
    if (loop->endpoint->ops->poll(loop->link) == LT_ERROR)
        return LT_BROKEN;
    if (s->role == LT_SWAPPER)
        return swap_once(s);
    return s->role == LT_SENDER ? send_stream(pump, s) : receive_stream(pump, s, now);
}

static void take_turn(struct lt_pump *pump, struct stream *s, int64_t now) {
    const struct lt_loop *loop = s->loop;
    const struct lt_link *link = loop->link;
    enum lt_outcome outcome = advance(pump, s, now);
    STORE(s->moved, link->moved + link->sent + link->received);
    if (outcome != LT_DONE)
        STORE(s->state, outcome == LT_GARBLED ? LT_FAILED_GARBLED : LT_FAILED);
    else if (s->last && s->started == s->granted && link->sent == loop->sends &&
             link->received == loop->receives)
        STORE(s->state, LT_FINISHED);
}

/* Gives each stream of a thread's share a turn, and returns the sum of their progress. */
static uint64_t work_round(struct lt_pump *pump, unsigned share, int64_t now) {
    uint64_t moved = 0;
    for (unsigned i = share; i < pump->count; i += pump->threads) {
        struct stream *s = &pump->streams[i];
        if (LOAD(s->state) == LT_RUNNING)
            take_turn(pump, s, now);
        moved += LOAD(s->moved);
    }
    return moved;
}

static void rest_if_idle(const struct lt_pump *pump, struct thread *thread, uint64_t moved, int64_t now) {
    if (moved == thread->moved && thread->moved_at) {
        give_way(pump->shared, now - thread->moved_at);
        return;
    }
    thread->moved = moved;
    thread->moved_at = now;
}

static void *help(void *argument) {
    struct thread *thread = argument;
    struct lt_pump *pump = thread->pump;
    while (!LOAD(pump->halting)) {
        int64_t now = lt_now();
        rest_if_idle(pump, thread, work_round(pump, thread->number, now), now);
    }
    return NULL;
}

/* The thread takes no signal: they are Go's. */
static int start_thread(struct thread *thread, int cpu) {
    cpu_set_t *only = CPU_ALLOC(cpu + 1);
    if (!only)
        return 0;
    size_t bytes = CPU_ALLOC_SIZE(cpu + 1);
    CPU_ZERO_S(bytes, only);
    CPU_SET_S(cpu, bytes, only);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failed = pthread_attr_setaffinity_np(&attributes, bytes, only) ||
                 pthread_create(&thread->id, &attributes, help, thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    CPU_FREE(only);
    return !failed;
}

void lt_pump_share(struct lt_pump *pump, const int *cpus, unsigned count) {
    pump->began = lt_now();
    pump->threads = 1 + count;
    for (unsigned number = 1; number < pump->threads; number++) {
        struct thread *thread = &pump->thread[number];
        thread->pump = pump;
        thread->number = number;
        thread->alive = start_thread(thread, cpus[number - 1]);
    }
}

/* The clock is read last, so that a thread that is held up never makes the streams look faster
 * than they were since they began. */
static struct lt_reading read_streams(struct lt_pump *pump) {
    struct lt_reading reading = {.began = pump->began, .partial = LOAD(pump->partial)};
    for (struct stream *s = pump->streams; s < pump->streams + pump->count; s++) {
        enum lt_state state = LOAD(s->state);
        reading.bytes += LOAD(s->bytes);
        reading.moved += LOAD(s->moved);
        reading.running += state == LT_RUNNING;
        reading.failed += state > LT_FINISHED;
    }
    reading.now = lt_now();
    return reading;
}

struct lt_reading lt_pump_run(struct lt_pump *pump, int64_t duration, uint64_t bytes) {
    int64_t now = lt_now(), end = now + duration;
    if (!pump->began)
        pump->began = now;
    for (;;) {
        for (unsigned share = 0; share < pump->threads; share++)
            if (!pump->thread[share].alive)
                work_round(pump, share, now);
        struct lt_reading reading = read_streams(pump);
        now = reading.now;
        if (now >= end || reading.bytes >= bytes || !reading.running)
            return reading;
        rest_if_idle(pump, &pump->thread[0], reading.moved, now);
    }
}

void lt_pump_finish(struct lt_pump *pump) {
    STORE(pump->finishing, 1);
}

enum lt_state lt_pump_state(const struct lt_pump *pump, unsigned stream) {
    return LOAD(pump->streams[stream].state);
}

uint64_t lt_pump_bytes(const struct lt_pump *pump, unsigned stream) {
    return LOAD(pump->streams[stream].bytes);
}

void lt_pump_halt(struct lt_pump *pump) {
    STORE(pump->halting, 1);
    for (struct thread *thread = pump->thread; thread < pump->thread + pump->threads; thread++) {
        if (thread->alive)
            pthread_join(thread->id, NULL);
        thread->alive = 0;
    }
}

void lt_pump_free(struct lt_pump *pump) {
    lt_pump_halt(pump);
    free(pump);
}

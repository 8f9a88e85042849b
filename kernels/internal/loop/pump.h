/* Keeps many links busy at once, from one thread or several. */
#ifndef LINKTEST_PUMP_H
#define LINKTEST_PUMP_H

#include "loop.h"

enum lt_role {
    LT_SENDER,   /* of an endless stream, as far as the receiver's credits allow */
    LT_RECEIVER, /* of such a stream */
    LT_SWAPPER,  /* sends one message and receives one */
};

enum lt_state { LT_RUNNING, LT_FINISHED, LT_FAILED, LT_FAILED_GARBLED };

enum { LT_MAX_THREADS = 8 };

/* How many messages a receiver allows beyond those that it has. It grants what arrives in `horizon`
 * nanoseconds, within the bounds. That is also about the time that its stream takes to end. */
struct lt_credit_rule {
    uint32_t least, most;
    int64_t horizon;
};

/* What the streams have done so far. */
struct lt_reading {
    int64_t now, began; /* began is when the first message was posted */
    uint64_t bytes;     /* that receivers have, on this side or by their word on the other */
    uint64_t moved;     /* rises with any progress */
    unsigned running, failed;
    int partial; /* some transport has told of part of a message */
};

struct lt_pump;

/* Returns a pump for so many streams, or NULL without memory. */
struct lt_pump *lt_pump_new(unsigned streams, struct lt_credit_rule, int shared);

/* Adds a stream on a loop whose link is connected and has no message under way. */
void lt_pump_add(struct lt_pump *, struct lt_loop *, enum lt_role);

/* Leaves stream i to thread i % (1 + count), of which the caller is number 0 and each other is pinned to one
 * of the CPUs. The caller keeps the share of a thread that cannot be started. Call it once at most. */
void lt_pump_share(struct lt_pump *, const int *cpus, unsigned count);

/* Works for so many nanoseconds, until so many bytes have arrived in all, or until no stream is running. */
struct lt_reading lt_pump_run(struct lt_pump *, int64_t duration, uint64_t bytes);

/* Grants no more messages, so that each stream finishes with none under way. The peers then do the same. */
void lt_pump_finish(struct lt_pump *);

enum lt_state lt_pump_state(const struct lt_pump *, unsigned stream);
uint64_t lt_pump_bytes(const struct lt_pump *, unsigned stream);

/* Ends the other threads. Only then may the links be used otherwise, or an endpoint's error be read. */
void lt_pump_halt(struct lt_pump *);

void lt_pump_free(struct lt_pump *);

#endif

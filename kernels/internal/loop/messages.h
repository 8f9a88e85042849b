/* What the loop and the pump share: posting messages, and waiting politely. */
#ifndef LINKTEST_MESSAGES_H
#define LINKTEST_MESSAGES_H

#include "loop.h"

#include <sched.h>
#include <sys/prctl.h>
#include <time.h>

enum {
    YIELD_AFTER = 200000,  /* ns without progress; the core may not be ours alone after all */
    SLEEP_AFTER = 20000000 /* ns without progress, beside which a short sleep is lost in the noise */
};

#define TRY(call)                                                                                            \
    do {                                                                                                     \
        enum lt_outcome outcome_ = (call);                                                                   \
        if (__builtin_expect(outcome_ != LT_DONE, 0))                                                        \
            return outcome_;                                                                                 \
    } while (0)

/* Gives the core away as far as is due after so many nanoseconds without progress. */
static inline void give_way(int shared, int64_t idle) {
    if (idle > SLEEP_AFTER) {
        prctl(PR_SET_TIMERSLACK, 1000UL); /* the worker's threads start with milliseconds */
        nanosleep(&(struct timespec){.tv_nsec = idle < 200000000 ? idle / 200 : 1000000}, NULL);
    } else if (shared || idle > YIELD_AFTER) {
        sched_yield();
    }
}

static inline enum lt_outcome send_from(struct lt_loop *loop, const void *buffer, size_t bytes) {
    loop->sends++;
    return loop->endpoint->ops->send(loop->link, buffer, bytes) == LT_ERROR ? LT_BROKEN : LT_DONE;
}

static inline enum lt_outcome receive_into(struct lt_loop *loop, void *buffer, size_t bytes) {
    loop->receives++;
    return loop->endpoint->ops->receive(loop->link, buffer, bytes) == LT_ERROR ? LT_BROKEN : LT_DONE;
}

static inline char *turn(struct lt_rotation *r) {
    char *buffer = r->base + r->next * r->stride;
    r->next = r->next + 1 == r->count ? 0 : r->next + 1;
    return buffer;
}

static inline enum lt_outcome send_next(struct lt_loop *loop) {
    return send_from(loop, turn(&loop->from), loop->bytes);
}

static inline enum lt_outcome receive_next(struct lt_loop *loop) {
    return receive_into(loop, turn(&loop->to), loop->bytes);
}

#endif

#define _GNU_SOURCE
#include "loop.h"
#include "messages.h"

#include <string.h>

enum { SPINS = 128 }; /* polls between two looks at the clock, on a core of one's own */

int64_t lt_now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
}

/* The state of one wait. */
struct wait {
    uint64_t progress;
    int64_t last, idle;
};

/* Decides whether to wait on, and gives the core away as far as is due. */
static enum lt_outcome pause_or_give_up(struct lt_loop *loop, struct wait *wait, int64_t patience) {
    const struct lt_link *link = loop->link;
    uint64_t progress = link->sent + link->received + link->moved;
    int64_t now = lt_now(), gap = now - wait->last;
    if (!wait->last || progress != wait->progress)
        wait->idle = 0;
    else /* time in which this process did not run is not the peer's fault */
        wait->idle += gap < loop->timeout / 4 ? gap : loop->timeout / 4;
    wait->last = now;
    wait->progress = progress;

    if (__atomic_load_n(&loop->abort, __ATOMIC_RELAXED))
        return LT_ABORTED;
    if (wait->idle > loop->timeout + patience)
        return LT_TIMED_OUT;
    if (now > loop->overdue && wait->idle == 0)
        return LT_OVERDUE;
    give_way(loop->shared, wait->idle);
    return LT_DONE;
}

/* Waits until the link has completed so many sends and receives. */
static inline enum lt_outcome await(struct lt_loop *loop, uint64_t sent, uint64_t received,
                                    int64_t patience) {
    struct lt_link *link = loop->link;
    int (*poll)(struct lt_link *) = loop->endpoint->ops->poll;
    struct wait wait = {0};
    uint64_t moved = link->moved;
    for (unsigned spins = 1; link->sent < sent || link->received < received; spins++) {
        if (poll(link) == LT_ERROR)
            return LT_BROKEN;
        if (link->sent >= sent && link->received >= received)
            break;
        if (spins % SPINS == 0 || ((loop->shared || wait.idle > YIELD_AFTER) && link->moved == moved))
            TRY(pause_or_give_up(loop, &wait, patience));
        moved = link->moved;
    }
    return LT_DONE;
}

static inline enum lt_outcome await_all(struct lt_loop *loop) {
    return await(loop, loop->sends, loop->receives, 0);
}

/* A token is a count and its complement. */
static enum lt_outcome send_token(struct lt_loop *loop, uint32_t count) {
    loop->token_out[0] = count;
    loop->token_out[1] = ~count;
    return send_from(loop, loop->token_out, 2 * sizeof count);
}

static enum lt_outcome await_token(struct lt_loop *loop, int64_t patience) {
    TRY(receive_into(loop, loop->token_in, 2 * sizeof(uint32_t)));
    TRY(await(loop, loop->sends, loop->receives, patience));
    return loop->token_in[0] == ~loop->token_in[1] ? LT_DONE : LT_GARBLED;
}

/* The leader's side of ping-pong, and both sides of the bidirectional kernel. */
static inline enum lt_outcome swap(struct lt_loop *loop, uint32_t n) {
    while (n--) {
        TRY(send_next(loop));
        TRY(receive_next(loop));
        TRY(await_all(loop));
    }
    return LT_DONE;
}

static enum lt_outcome answer(struct lt_loop *loop, uint32_t n) {
    while (n--) {
        TRY(receive_next(loop));
        TRY(await_all(loop));
        TRY(send_next(loop));
    }
    return LT_DONE;
}

/* Returns how many of the started messages must be complete before one more may start. */
static inline uint64_t room_for_one(const struct lt_loop *loop, uint64_t started) {
    return started < loop->link->window ? 0 : started - loop->link->window + 1;
}

static enum lt_outcome stream(struct lt_loop *loop, uint32_t n) {
    while (n--) {
        TRY(await(loop, room_for_one(loop, loop->sends), 0, 0));
        TRY(send_next(loop));
    }
    return await_token(loop, 0);
}

static enum lt_outcome drain(struct lt_loop *loop, uint32_t n) {
    while (n--) {
        TRY(await(loop, 0, room_for_one(loop, loop->receives), 0));
        TRY(receive_next(loop));
    }
    TRY(await_all(loop));
    return send_token(loop, 0);
}

/* The leader's side of the read kernel. It cannot see its memory being read, so the
 * follower tells whether data move, and only the cap on the leg ends this wait. */
static enum lt_outcome be_read(struct lt_loop *loop) {
    TRY(send_token(loop, 0));
    enum lt_outcome outcome = await_token(loop, loop->overdue - lt_now());
    return outcome == LT_TIMED_OUT ? LT_OVERDUE : outcome;
}

/* Both ranks lay their buffers out alike. */
static enum lt_outcome fetch(struct lt_loop *loop, uint32_t n) {
    const struct lt_endpoint *endpoint = loop->endpoint;
    TRY(await_token(loop, 0));
    while (n--) {
        TRY(await(loop, room_for_one(loop, loop->sends), 0, 0));
        size_t offset = (size_t)(turn(&loop->from) - endpoint->data.base);
        loop->sends++;
        if (endpoint->ops->read(loop->link, turn(&loop->to), offset, loop->bytes) == LT_ERROR)
            return LT_BROKEN;
    }
    TRY(await_all(loop));
    return send_token(loop, 0);
}

/* The follower starts ahead of the leader's clock, and the last send may still be
 * on its way when the clock stops. One untimed exchange makes the two cancel. */
static enum lt_outcome prime(struct lt_loop *loop) {
    struct lt_rotation from = loop->from, to = loop->to;
    TRY(swap(loop, 1));
    loop->from = from;
    loop->to = to;
    return LT_DONE;
}

enum lt_outcome lt_lead(struct lt_loop *loop, uint32_t messages, int64_t patience) {
    TRY(send_token(loop, messages));
    if (!messages) /* the end of the cell, which needs no answer */
        return await(loop, loop->sends, loop->receives, patience);
    TRY(await_token(loop, patience));
    if (loop->kernel == LT_BIDIRECTIONAL)
        TRY(prime(loop));
    int64_t *stamp = loop->stamps;
    *stamp++ = lt_now();
    for (uint32_t n; messages; messages -= n) {
        n = messages < loop->batch ? messages : loop->batch;
        if (loop->kernel == LT_READ)
            TRY(be_read(loop));
        else
            TRY(loop->kernel == LT_UNIDIRECTIONAL ? stream(loop, n) : swap(loop, n));
        *stamp++ = lt_now();
    }
    return LT_DONE;
}

enum lt_outcome lt_follow(struct lt_loop *loop, uint32_t *announced, int64_t patience) {
    TRY(await_token(loop, patience));
    uint32_t messages = *announced = loop->token_in[0];
    if (!messages)
        return LT_DONE;
    TRY(send_token(loop, messages));
    if (loop->kernel == LT_SEMIDIRECTIONAL) {
        TRY(answer(loop, messages));
    } else if (loop->kernel == LT_UNIDIRECTIONAL) {
        for (uint32_t n; messages; messages -= n)
            TRY(drain(loop, n = messages < loop->batch ? messages : loop->batch));
    } else if (loop->kernel == LT_READ) {
        for (uint32_t n; messages; messages -= n)
            TRY(fetch(loop, n = messages < loop->batch ? messages : loop->batch));
    } else {
        TRY(prime(loop));
        TRY(swap(loop, messages));
    }
    return await_all(loop);
}

enum lt_outcome lt_exchange(struct lt_loop *loop) {
    for (int i = 0; i < 2; i++) { /* the first round ends the set-up, the second lines both sides up */
        TRY(send_token(loop, 1));
        TRY(await_token(loop, 0));
    }
    loop->stamps[0] = lt_now();
    TRY(swap(loop, 1));
    loop->stamps[1] = lt_now();
    return LT_DONE;
}

enum lt_outcome lt_collective(struct lt_loop *loop, enum lt_collective kind, uint32_t repeats) {
    struct lt_endpoint *endpoint = loop->endpoint;
    for (uint32_t i = 0; i <= repeats; i++) {
        if (endpoint->ops->collective(endpoint, kind, loop->from.base, loop->to.base, loop->bytes) ==
            LT_ERROR)
            return LT_BROKEN;
        if (i == 0) /* which sets connections up and acts as a barrier */
            loop->stamps[0] = lt_now();
    }
    loop->stamps[1] = lt_now();
    return LT_DONE;
}

enum lt_outcome lt_tell(struct lt_loop *loop, const void *note) {
    memcpy(loop->token_out, note, LT_NOTE_BYTES);
    TRY(send_from(loop, loop->token_out, LT_NOTE_BYTES));
    return await_all(loop);
}

enum lt_outcome lt_hear(struct lt_loop *loop, void *note, int64_t patience) {
    TRY(receive_into(loop, loop->token_in, LT_NOTE_BYTES));
    TRY(await(loop, loop->sends, loop->receives, patience));
    memcpy(note, loop->token_in, LT_NOTE_BYTES);
    return LT_DONE;
}

enum lt_outcome lt_offer(struct lt_loop *loop, struct lt_meeting meeting) {
    loop->link = NULL;
    loop->sends = loop->receives = 0;
    loop->overdue = INT64_MAX;
    if (loop->endpoint->ops->offer(loop->endpoint, &meeting, &loop->link, loop->blob, &loop->blob_bytes) ==
        LT_OK)
        return LT_DONE;
    loop->link = NULL;
    return LT_BROKEN;
}

enum lt_outcome lt_connect(struct lt_loop *loop, const void *blob, size_t bytes) {
    struct wait wait = {0};
    int status;
    while ((status = loop->endpoint->ops->connect(loop->link, blob, bytes)) == LT_AGAIN)
        TRY(pause_or_give_up(loop, &wait, 0));
    return status == LT_OK ? LT_DONE : LT_BROKEN;
}

int lt_try_connect(struct lt_loop *loop, const void *blob, size_t bytes) {
    return loop->endpoint->ops->connect(loop->link, blob, bytes);
}

void lt_disconnect(struct lt_loop *loop, int clean) {
    if (loop->link)
        loop->endpoint->ops->disconnect(loop->link, clean);
    loop->link = NULL;
}

void lt_idle(struct lt_loop *loop) {
    if (loop->endpoint->ops->idle)
        loop->endpoint->ops->idle(loop->endpoint);
}

struct lt_packets lt_count_packets(struct lt_loop *loop) {
    if (!loop->link || !loop->endpoint->ops->packets)
        return (struct lt_packets){0};
    return loop->endpoint->ops->packets(loop->link);
}

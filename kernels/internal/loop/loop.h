/* The timed loops, written once for every transport. */
#ifndef LINKTEST_LOOP_H
#define LINKTEST_LOOP_H

#include "transport.h"

enum lt_kernel { LT_SEMIDIRECTIONAL, LT_BIDIRECTIONAL, LT_UNIDIRECTIONAL, LT_READ };
enum lt_outcome { LT_DONE, LT_TIMED_OUT, LT_BROKEN, LT_ABORTED, LT_OVERDUE, LT_GARBLED };
enum { LT_MAX_SAMPLES = 1024 }; /* in one leg */
enum { LT_NOTE_BYTES = 32 };    /* the largest of the loop's own messages */

/* Buffers that are used in turn. */
struct lt_rotation {
    char *base;
    size_t stride;
    uint32_t count, next;
};

struct lt_loop {
    struct lt_endpoint *endpoint;
    struct lt_link *link;
    uint64_t sends, receives; /* started on this link */
    uint32_t *token_out;      /* room for a note in the endpoint's token region */
    uint32_t *token_in;       /* likewise */
    int shared;               /* other ranks wait for this core */
    int32_t abort;            /* another thread sets this to end every wait */
    int64_t timeout;          /* nanoseconds without progress that end a wait */
    int64_t overdue;          /* the time at which a wait ends despite progress */

    enum lt_kernel kernel;
    size_t bytes;
    struct lt_rotation from, to;
    uint32_t batch;

    int64_t stamps[LT_MAX_SAMPLES + 1]; /* before the first batch, and after each */
    char blob[LT_BLOB_BYTES];
    size_t blob_bytes;
};

int64_t lt_now(void);

enum lt_outcome lt_offer(struct lt_loop *, struct lt_meeting);
enum lt_outcome lt_connect(struct lt_loop *, const void *blob, size_t bytes);
int lt_try_connect(struct lt_loop *, const void *blob, size_t bytes); /* as connect in transport.h */
void lt_disconnect(struct lt_loop *, int clean);
void lt_idle(struct lt_loop *);
struct lt_packets lt_count_packets(struct lt_loop *);

/* A leg is a number of messages that the leader announces. Once the follower is
 * ready, the leader times them in batches. A leg of none ends the cell. Either side may
 * take `patience` nanoseconds longer than the time-out to turn up. */
enum lt_outcome lt_lead(struct lt_loop *, uint32_t messages, int64_t patience);
enum lt_outcome lt_follow(struct lt_loop *, uint32_t *messages, int64_t patience);

/* Times one message in each direction, which both sides start together. */
enum lt_outcome lt_exchange(struct lt_loop *);

/* Times so many of the library's own operations, after one that is not timed. */
enum lt_outcome lt_collective(struct lt_loop *, enum lt_collective, uint32_t repeats);

/* Pass LT_NOTE_BYTES from one side to the other. */
enum lt_outcome lt_tell(struct lt_loop *, const void *note);
enum lt_outcome lt_hear(struct lt_loop *, void *note, int64_t patience);

#endif

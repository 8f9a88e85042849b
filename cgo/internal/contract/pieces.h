/* Outstanding requests of one direction, for libraries that count a message's bytes in 32 bits. */
#ifndef LINKTEST_PIECES_H
#define LINKTEST_PIECES_H

#include "transport.h"

enum { LT_PIECE_BYTES = 1 << 30, LT_MAX_PIECES = 2 * LT_MAX_WINDOW };

struct lt_pieces {
    unsigned started, done;
    void *requests[LT_MAX_PIECES];
    unsigned char last[LT_MAX_PIECES]; /* the piece ends its message */
};

/* Returns how many messages of this size fit, up to limit. Fewer than 2 is an error, which it records. */
static inline unsigned lt_piece_window(struct lt_endpoint *endpoint, size_t largest, unsigned limit) {
    size_t fit = LT_MAX_PIECES / (largest / LT_PIECE_BYTES + 1);
    if (fit < 2)
        lt_fail(endpoint, "this mode carries messages below %d GiB", LT_MAX_PIECES / 2);
    return fit < limit ? (unsigned)fit : limit;
}

/* Returns the size of the next piece of a message of which so many bytes are left. */
static inline int lt_piece_bytes(size_t left) {
    return left < LT_PIECE_BYTES ? (int)left : LT_PIECE_BYTES;
}

/* Returns where the next piece's request goes. It counts once lt_piece_started is called. */
static inline void **lt_next_piece(struct lt_pieces *pieces) {
    return &pieces->requests[pieces->started % LT_MAX_PIECES];
}

static inline void lt_piece_started(struct lt_pieces *pieces, int last) {
    pieces->last[pieces->started++ % LT_MAX_PIECES] = (unsigned char)last;
}

/* Returns the oldest outstanding request, or NULL. */
static inline void **lt_oldest_piece(struct lt_pieces *pieces) {
    return pieces->done == pieces->started ? NULL : &pieces->requests[pieces->done % LT_MAX_PIECES];
}

/* Drops the oldest request, and returns the number of messages that this completes. */
static inline unsigned lt_piece_done(struct lt_pieces *pieces) {
    return pieces->last[pieces->done++ % LT_MAX_PIECES];
}

#endif

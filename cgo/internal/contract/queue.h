/* Outstanding messages of one direction, for transports that move the bytes themselves. */
#ifndef LINKTEST_QUEUE_H
#define LINKTEST_QUEUE_H

#include "transport.h"

struct lt_queue {
    struct lt_region messages[LT_MAX_WINDOW];
    uint64_t posted;
    size_t offset; /* bytes of the oldest message that are done */
};

static inline void lt_enqueue(struct lt_queue *queue, const void *buffer, size_t bytes) {
    queue->messages[queue->posted++ % LT_MAX_WINDOW] = (struct lt_region){(char *)buffer, bytes};
}

/* Returns what is left of the oldest message, given how many are complete. */
static inline struct lt_region lt_rest(const struct lt_queue *queue, uint64_t complete) {
    struct lt_region message = queue->messages[complete % LT_MAX_WINDOW];
    return (struct lt_region){message.base + queue->offset, message.bytes - queue->offset};
}

/* Marks bytes of the oldest message as done, and counts it once all are. */
static inline void lt_advance(struct lt_queue *queue, uint64_t *complete, size_t bytes) {
    queue->offset += bytes;
    if (queue->offset == queue->messages[*complete % LT_MAX_WINDOW].bytes) {
        queue->offset = 0;
        ++*complete;
    }
}

#endif

/* What the C files of mode ibverbs share. */
#ifndef LINKTEST_VERBS_LINK_H
#define LINKTEST_VERBS_LINK_H

#if __has_include(<infiniband/verbs.h>)
#include <infiniband/verbs.h>
#endif

#ifdef IBV_ACCESS_OPTIONAL_RANGE /* rdma-core 28 or later */
#define LT_HAVE_VERBS

#include "dl.h"
#include "queue.h"
#include "verbs.h"

#include <stdalign.h>

#undef ibv_query_port /* a macro that would need linking */

// clang-format off
#define FUNCTIONS(X) \
    X(ibv_get_device_list) X(ibv_free_device_list) X(ibv_open_device) X(ibv_close_device) X(ibv_query_port) \
    X(ibv_query_gid) X(ibv_alloc_pd) X(ibv_dealloc_pd) X(ibv_reg_mr_iova2) X(ibv_dereg_mr) X(ibv_create_cq) \
    X(ibv_destroy_cq) X(ibv_create_qp) X(ibv_modify_qp) X(ibv_destroy_qp) X(ibv_wc_status_str) \
    X(ibv_query_device)
// clang-format on

enum {
    SLOT_BYTES = 1024,     /* up to here, a copy costs no more than telling the sender where to write */
    PIECE_BYTES = 1 << 20, /* long enough for line rate, short enough to show a slow link's progress */
    CREDITS = 256,         /* slots of the peer's that a side may fill */
    REFUND_AT = 64,        /* credits that are worth a packet of their own */
    BATCH = 16,            /* requests or completions in one call */
    /* Refunds need no credit. Only so many can be under way, or read and not yet replaced. */
    SLOTS = CREDITS + CREDITS / REFUND_AT + BATCH,
    SEND_DEPTH = 256,
};

/* Where a large message is to be written. */
struct target {
    uint64_t address, key;
};

/* A link's own registered memory. */
struct pinned {
    alignas(4096) char slots[SLOTS][SLOT_BYTES];
    struct target targets[LT_MAX_WINDOW];
};

struct verbs_endpoint {
    struct lt_endpoint base;
    struct {
        FUNCTIONS(LT_DL_FIELD)
    } api;
    struct ibv_context *context;
    struct ibv_pd *domain;
    struct ibv_mr *data, *token;
    struct ibv_mr *spare; /* the struct pinned of an earlier link, for the next; or NULL */
    struct lt_verbs_settings settings;
    int on_gpu;
    uint8_t reads;         /* that a connection may have under way, in each direction */
    uint32_t inline_bytes; /* the most that the adapter has not refused */
};

/* What a peer must know to connect. */
struct address {
    union ibv_gid gid;
    struct target data; /* the start of its data region, for reads */
    uint32_t queue_pair, first_packet, largest;
    uint16_t lid;
    uint8_t mtu, ethernet, needs_gid, reads, follows_label;
};

struct verbs_link {
    struct lt_link base;
    struct ibv_qp *qp;
    struct ibv_cq *cq;
    struct ibv_mr *own; /* of pinned */
    struct pinned *pinned;
    struct address address;
    struct target peer_data;
    uint32_t flow_label; /* 0 leaves it to the driver */
    int ack_timeout;
    size_t piece_bytes, inline_bytes;

    struct lt_queue out;             /* sends and reads */
    uint64_t sources[LT_MAX_WINDOW]; /* the peer's address that each of these reads from; 0 for a send */
    uint64_t started;                /* messages that are wholly in the send queue */
    uint64_t requests, signalled, retired; /* work requests: all, up to the last signalled, and complete */
    uint64_t sent_after[SEND_DEPTH];       /* messages that are complete once a request is */
    unsigned credits;
    struct target targets[LT_MAX_WINDOW]; /* the peer's */
    uint64_t targets_known, targets_used;

    struct lt_queue in;
    uint64_t targets_made, targets_told;
    struct {
        uint32_t slot, bytes;
    } early[CREDITS]; /* small messages that wait for their receive */
    uint64_t early_in, early_out;
    uint16_t empty[SLOTS]; /* slots that are not posted */
    unsigned empties;
    unsigned earned, owed; /* credits for slots that are empty, and for those that are posted again */
};

int lt_verbs_offer(struct lt_endpoint *, const struct lt_meeting *, struct lt_link **, void *, size_t *);
int lt_verbs_connect(struct lt_link *, const void *, size_t);
void lt_verbs_disconnect(struct lt_link *, int);
int lt_verbs_send(struct lt_link *, const void *, size_t);
int lt_verbs_receive(struct lt_link *, void *, size_t);
int lt_verbs_read(struct lt_link *, void *, size_t, size_t);
int lt_verbs_poll(struct lt_link *);

/* Gives a link its struct pinned, and takes it back. */
int lt_verbs_take_pinned(struct verbs_link *);
void lt_verbs_return_pinned(struct verbs_link *);

/* Posts a receive for every empty slot. */
int lt_verbs_post_slots(struct verbs_link *);

/* Records the failure of a call that locks memory, by errno. */
int lt_verbs_fail_locking(struct verbs_endpoint *, const char *call);

static inline uint32_t least(uint32_t a, uint32_t b) {
    return a < b ? a : b;
}

static inline struct verbs_endpoint *endpoint_of(const struct verbs_link *link) {
    return (struct verbs_endpoint *)link->base.endpoint;
}

#endif
#endif

/* A packet that finds no receive posted makes its sender back off, which would be timed as a
 * slow link. So receives are posted ahead, into slots, and a side sends only against credits
 * for the peer's slots. The immediate word of a request gives its kind and returns credits.
 *
 * A small message lands in a slot and is copied out. For any other the receiver tells its target,
 * and the sender writes there in pieces. Such a send waits for the next receive or poll, so
 * that this side's own target leaves first: a reply then never waits for it, and two
 * opposite messages travel at the same time.
 *
 * Switches keep a packet with an immediate word to its static route. So an adaptive write has none,
 * and an empty write that has one follows it. Neither such a write nor a read takes a slot. */
#include "link.h"

#ifdef LT_HAVE_VERBS

#include <arpa/inet.h>
#include <string.h>

enum kind { SMALL, PIECE, LAST_PIECE, TARGETS, REFUND };

enum {
    KIND_BITS = 8,
    SIGNAL_EVERY = 32, /* requests, among those whose completion nobody waits for */
    KEPT_CREDITS = 1,  /* for targets, which must pass messages that wait for their receive */
};

#define SLOT_ID (UINT64_C(1) << 63) /* marks the id of a receive; that of a send is its number */

/* Work requests that are posted together. */
struct chain {
    struct ibv_send_wr
        requests[BATCH + 1]; /* the last of a batch may be an adaptive write, which takes two */
    struct ibv_sge parts[BATCH + 1];
    int length;
    int awaited; /* the loop waits for one of them, so the last must be signalled */
};

static inline int in_data(const struct verbs_endpoint *endpoint, const char *buffer) {
    return (uintptr_t)buffer - (uintptr_t)endpoint->base.data.base < endpoint->base.data.bytes;
}

static inline struct ibv_mr *region_of(const struct verbs_endpoint *endpoint, const char *buffer) {
    return in_data(endpoint, buffer) ? endpoint->data : endpoint->token;
}

static inline int is_small(const struct verbs_endpoint *endpoint, const char *buffer, size_t bytes) {
    return bytes <= (endpoint->on_gpu && in_data(endpoint, buffer) ? 0 : SLOT_BYTES);
}

int lt_verbs_post_slots(struct verbs_link *link) {
    while (link->empties) {
        struct ibv_recv_wr requests[BATCH], *first = NULL, *refused;
        struct ibv_sge parts[BATCH];
        for (int i = 0; i < BATCH && link->empties; i++) {
            unsigned slot = link->empty[--link->empties];
            parts[i] = (struct ibv_sge){(uintptr_t)link->pinned->slots[slot], SLOT_BYTES, link->own->lkey};
            requests[i] = (struct ibv_recv_wr){
                .wr_id = SLOT_ID | slot, .next = first, .sg_list = &parts[i], .num_sge = 1};
            first = &requests[i];
        }
        int status = ibv_post_recv(link->qp, first, &refused);
        if (status)
            return lt_fail(link->base.endpoint, "ibv_post_recv: %s", strerror(status));
    }
    link->owed += link->earned;
    link->earned = 0;
    return LT_OK;
}

static inline int has_room(const struct verbs_link *link, const struct chain *chain) {
    return chain->length < BATCH && link->requests - link->retired + 1 < SEND_DEPTH;
}

/* Adds a request, after which link->started messages are complete. */
static inline struct ibv_send_wr *add_request(struct verbs_link *link, struct chain *chain,
                                              enum ibv_wr_opcode opcode, const void *buffer, size_t bytes,
                                              uint32_t key) {
    struct ibv_send_wr *request = &chain->requests[chain->length];
    struct ibv_sge *part = &chain->parts[chain->length++];
    *part = (struct ibv_sge){(uintptr_t)buffer, (uint32_t)bytes, key};
    *request = (struct ibv_send_wr){
        .wr_id = ++link->requests,
        .next = request + 1,
        .sg_list = part,
        .num_sge = bytes != 0, /* to some adapters, a part of length 0 has 2 GiB */
        .opcode = opcode,
    };
    link->sent_after[link->requests % SEND_DEPTH] = link->started;
    return request;
}

/* Adds a request that takes one of the peer's slots. */
static inline struct ibv_send_wr *add(struct verbs_link *link, struct chain *chain, enum kind kind,
                                      const void *buffer, size_t bytes, uint32_t key) {
    int written = kind == PIECE || kind == LAST_PIECE;
    enum ibv_wr_opcode opcode = written ? IBV_WR_RDMA_WRITE_WITH_IMM : IBV_WR_SEND_WITH_IMM;
    struct ibv_send_wr *request = add_request(link, chain, opcode, buffer, bytes, key);
    request->send_flags = !written && bytes && bytes <= link->inline_bytes ? IBV_SEND_INLINE : 0;
    request->imm_data = htonl(link->owed << KIND_BITS | kind);
    link->owed = 0;
    link->credits -= kind != REFUND;
    return request;
}

static inline void aim(struct ibv_send_wr *request, uint64_t address, uint64_t key) {
    request->wr.rdma.remote_addr = address;
    request->wr.rdma.rkey = (uint32_t)key;
}

static inline void signal_last(struct verbs_link *link, struct chain *chain) {
    chain->requests[chain->length - 1].send_flags |= IBV_SEND_SIGNALED;
    link->signalled = link->requests;
}

static inline void add_targets(struct verbs_link *link, struct chain *chain) {
    enum { AT_ONCE = SLOT_BYTES / sizeof(struct target) };
    _Static_assert(LT_MAX_WINDOW % AT_ONCE == 0, "a packet of targets does not wrap around");
    size_t count = link->targets_made - link->targets_told, room = AT_ONCE - link->targets_told % AT_ONCE;
    count = count < room ? count : room;
    add(link, chain, TARGETS, &link->pinned->targets[link->targets_told % LT_MAX_WINDOW],
        count * sizeof(struct target), link->own->lkey);
    link->targets_told += count;
}

/* Writes a piece that lies so far into its message to the peer's next target. */
static inline void add_write(struct verbs_link *link, struct chain *chain, struct lt_region piece,
                             size_t offset, int last) {
    const struct verbs_endpoint *endpoint = endpoint_of(link);
    uint32_t key = region_of(endpoint, piece.base)->lkey;
    struct target target = link->targets[link->targets_used % LT_MAX_WINDOW];
    link->targets_used += last;
    if (endpoint->settings.adaptive) {
        aim(add_request(link, chain, IBV_WR_RDMA_WRITE, piece.base, piece.bytes, key),
            target.address + offset, target.key);
        piece.bytes = 0;
    }
    aim(add(link, chain, last ? LAST_PIECE : PIECE, piece.base, piece.bytes, key), target.address + offset,
        target.key);
}

/* Adds the next message or piece, and returns false if that must wait for its target. */
static inline int add_data(struct verbs_link *link, struct chain *chain) {
    const struct verbs_endpoint *endpoint = endpoint_of(link);
    struct lt_region rest = lt_rest(&link->out, link->started);
    size_t offset = link->out.offset;
    uint64_t source = link->sources[link->started % LT_MAX_WINDOW];
    uint32_t key = region_of(endpoint, rest.base)->lkey;
    if (!source && !offset && is_small(endpoint, rest.base, rest.bytes)) {
        int at_once = rest.bytes <= link->inline_bytes && link->base.sent == link->started;
        link->started++;
        link->base.sent += at_once;
        chain->awaited |= !at_once;
        add(link, chain, SMALL, rest.base, rest.bytes, key);
        return 1;
    }
    if (!source && link->targets_used == link->targets_known)
        return 0;
    int last = rest.bytes <= link->piece_bytes;
    size_t bytes = last ? rest.bytes : link->piece_bytes;
    lt_advance(&link->out, &link->started, bytes);
    if (source)
        aim(add_request(link, chain, IBV_WR_RDMA_READ, rest.base, bytes, key), source + offset,
            link->peer_data.key);
    else
        add_write(link, chain, (struct lt_region){rest.base, bytes}, offset, last);
    chain->awaited = 1;
    if (bytes == link->piece_bytes) /* on a slow link, the sign of progress */
        signal_last(link, chain);
    return 1;
}

/* Posts what can leave now, up to a batch. */
static int flush(struct verbs_link *link) {
    struct chain chain;
    chain.length = chain.awaited = 0;
    while (link->targets_told < link->targets_made && link->credits && has_room(link, &chain))
        add_targets(link, &chain);
    while (link->started < link->out.posted && link->credits > KEPT_CREDITS && has_room(link, &chain) &&
           add_data(link, &chain)) {
    }
    if (link->owed >= REFUND_AT && has_room(link, &chain))
        add(link, &chain, REFUND, NULL, 0, 0);
    if (!chain.length)
        return LT_OK;
    if (chain.awaited || link->requests - link->signalled >= SIGNAL_EVERY)
        signal_last(link, &chain);
    chain.requests[chain.length - 1].next = NULL;
    struct ibv_send_wr *refused;
    int status = ibv_post_send(link->qp, chain.requests, &refused);
    return status ? lt_fail(link->base.endpoint, "ibv_post_send: %s", strerror(status)) : LT_OK;
}

static inline void release(struct verbs_link *link, unsigned slot, int earns_credit) {
    link->empty[link->empties++] = (uint16_t)slot;
    link->earned += earns_credit;
}

/* Copies small messages to the receives that wait for them. */
static inline int deliver(struct verbs_link *link) {
    const struct verbs_endpoint *endpoint = endpoint_of(link);
    for (; link->early_out < link->early_in && link->base.received < link->in.posted; link->early_out++) {
        struct lt_region to = lt_rest(&link->in, link->base.received);
        uint32_t slot = link->early[link->early_out % CREDITS].slot,
                 bytes = link->early[link->early_out % CREDITS].bytes;
        if (bytes != to.bytes || !is_small(endpoint, to.base, to.bytes))
            return lt_fail(link->base.endpoint, "a message of %u bytes came where one of %zu was due", bytes,
                           to.bytes);
        memcpy(to.base, link->pinned->slots[slot], bytes);
        release(link, slot, 1);
        link->base.received++;
    }
    return LT_OK;
}

static inline int arrive(struct verbs_link *link, const struct ibv_wc *completion) {
    uint32_t word = ntohl(completion->imm_data), slot = (uint32_t)completion->wr_id;
    enum kind kind = word & ((1 << KIND_BITS) - 1);
    link->credits += word >> KIND_BITS;
    if (kind == SMALL) {
        link->early[link->early_in % CREDITS].slot = slot;
        link->early[link->early_in++ % CREDITS].bytes = completion->byte_len;
        return deliver(link);
    }
    if (kind == TARGETS) {
        const char *targets = link->pinned->slots[slot];
        for (size_t at = 0; at < completion->byte_len; at += sizeof(struct target))
            memcpy(&link->targets[link->targets_known++ % LT_MAX_WINDOW], targets + at,
                   sizeof(struct target));
    }
    link->base.received += kind == LAST_PIECE;
    release(link, slot, kind != REFUND);
    return LT_OK;
}

static int fail_completion(struct verbs_link *link, const struct ibv_wc *completion) {
    link->base.unanswered = completion->status == IBV_WC_RETRY_EXC_ERR;
    return lt_fail(link->base.endpoint, "%s%s (vendor code %#x)",
                   link->base.unanswered ? "the peer's adapter does not answer: " : "",
                   endpoint_of(link)->api.ibv_wc_status_str(completion->status), completion->vendor_err);
}

int lt_verbs_poll(struct lt_link *base) {
    struct verbs_link *link = (struct verbs_link *)base;
    struct ibv_wc completions[BATCH];
    uint64_t received = base->received;
    int count = ibv_poll_cq(link->cq, BATCH, completions);
    if (count < 0)
        return lt_fail(base->endpoint, "ibv_poll_cq failed with %d", count);
    base->moved += (unsigned)count;
    for (const struct ibv_wc *completion = completions; completion < completions + count; completion++) {
        if (completion->status != IBV_WC_SUCCESS)
            return fail_completion(link, completion);
        if (!(completion->wr_id & SLOT_ID)) {
            uint64_t sent = link->sent_after[(link->retired = completion->wr_id) % SEND_DEPTH];
            base->sent = sent > base->sent ? sent : base->sent;
        } else if (arrive(link, completion)) {
            return LT_ERROR;
        }
    }
    /* Slots are posted again while the link waits, not between a message and its reply. */
    if (link->empties && (base->received == received || link->empties >= BATCH) && lt_verbs_post_slots(link))
        return LT_ERROR;
    return flush(link);
}

int lt_verbs_send(struct lt_link *base, const void *buffer, size_t bytes) {
    struct verbs_link *link = (struct verbs_link *)base;
    int alone = link->out.posted == base->sent;
    link->sources[link->out.posted % LT_MAX_WINDOW] = 0;
    lt_enqueue(&link->out, buffer, bytes);
    if (alone ? is_small(endpoint_of(link), buffer, bytes) : link->out.posted - link->started >= BATCH)
        return flush(link);
    return LT_OK;
}

int lt_verbs_read(struct lt_link *base, void *buffer, size_t offset, size_t bytes) {
    struct verbs_link *link = (struct verbs_link *)base;
    int alone = link->out.posted == base->sent;
    link->sources[link->out.posted % LT_MAX_WINDOW] = link->peer_data.address + offset;
    lt_enqueue(&link->out, buffer, bytes);
    return alone || link->out.posted - link->started >= BATCH ? flush(link) : LT_OK;
}

int lt_verbs_receive(struct lt_link *base, void *buffer, size_t bytes) {
    struct verbs_link *link = (struct verbs_link *)base;
    const struct verbs_endpoint *endpoint = endpoint_of(link);
    int alone = link->in.posted == base->received;
    lt_enqueue(&link->in, buffer, bytes);
    if (is_small(endpoint, buffer, bytes))
        return deliver(link);
    link->pinned->targets[link->targets_made++ % LT_MAX_WINDOW] =
        (struct target){(uintptr_t)buffer, region_of(endpoint, buffer)->rkey};
    return alone || link->targets_made - link->targets_told >= BATCH ? flush(link) : LT_OK;
}

#endif

/* A link is one entry in the address vector, and a tag that its receiver has never used before.
 * Not every operation can be cancelled, so a link that fails takes the provider's endpoint
 * with it, and the next link opens another. Links that are held together share the endpoint's
 * queues, and are freed with the last of them. */
#include "link.h"

#ifdef LT_HAVE_OFI

#include <stdlib.h>
#include <string.h>

enum { BATCH = 16 }; /* completions in one call */

struct blob {
    uint32_t tag, largest;
    char provider[32];
    char name[NAME_BYTES];
};

static inline struct ofi_endpoint *endpoint_of(const struct ofi_link *link) {
    return (struct ofi_endpoint *)link->base.endpoint;
}

static inline size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline int in_data(const struct ofi_endpoint *endpoint, const char *buffer) {
    return (uintptr_t)buffer - (uintptr_t)endpoint->base.data.base < endpoint->base.data.bytes;
}

/* Operations complete in any order, and are counted in the order of their start. */
static inline void retire(struct direction *direction) {
    for (; direction->retired < direction->issued; direction->retired++) {
        const struct operation *oldest = &direction->operations[direction->retired % LT_MAX_WINDOW];
        if (!oldest->done)
            break;
        *direction->complete += oldest->ends_message;
    }
}

/* Hands the provider as many pieces as it takes. */
static inline __attribute__((always_inline)) int issue(struct ofi_link *link, struct direction *direction,
                                                       int sending) {
    struct ofi_endpoint *endpoint = endpoint_of(link);
    while (direction->started < direction->queue.posted &&
           direction->issued - direction->retired < direction->depth) {
        struct lt_region rest = lt_rest(&direction->queue, direction->started);
        struct operation *operation = &direction->operations[direction->issued % LT_MAX_WINDOW];
        size_t bytes = least(rest.bytes, link->piece_bytes);
        int data = in_data(endpoint, rest.base);
        int inject = sending && bytes <= link->inject_bytes && !(data && endpoint->gpu >= 0);
        void *descriptor = data ? endpoint->data_descriptor : endpoint->token_descriptor;
        ssize_t result = inject    ? fi_tinject(endpoint->ep, rest.base, bytes, link->peer, direction->tag)
                         : sending ? fi_tsend(endpoint->ep, rest.base, bytes, descriptor, link->peer,
                                              direction->tag, operation)
                                   : fi_trecv(endpoint->ep, rest.base, bytes, descriptor, FI_ADDR_UNSPEC,
                                              direction->tag, 0, operation);
        if (result == -FI_EAGAIN)
            break;
        if (result)
            return fail_call(endpoint, inject ? "fi_tinject" : sending ? "fi_tsend" : "fi_trecv", result);
        operation->direction = direction;
        operation->done = inject;
        operation->ends_message = bytes == rest.bytes;
        direction->issued++;
        lt_advance(&direction->queue, &direction->started, bytes);
        if (inject)
            retire(direction);
    }
    return LT_OK;
}

static int ofi_send(struct lt_link *base, const void *buffer, size_t bytes) {
    struct ofi_link *link = (struct ofi_link *)base;
    lt_enqueue(&link->out.queue, buffer, bytes);
    return issue(link, &link->out, 1);
}

static int ofi_receive(struct lt_link *base, void *buffer, size_t bytes) {
    struct ofi_link *link = (struct ofi_link *)base;
    lt_enqueue(&link->in.queue, buffer, bytes);
    return issue(link, &link->in, 0);
}

static int fail_queue(struct ofi_endpoint *endpoint, ssize_t result) {
    char detail[256] = "", text[256] = "";
    struct fi_cq_err_entry error = {.err_data = detail, .err_data_size = sizeof detail};
    if (result != -FI_EAVAIL || (result = fi_cq_readerr(endpoint->cq, &error, 0)) < 0)
        return fail_call(endpoint, "fi_cq_read", result);
    const char *own = error.prov_errno
                          ? fi_cq_strerror(endpoint->cq, error.prov_errno, error.err_data, text, sizeof text)
                          : NULL;
    return lt_fail(&endpoint->base, "%s failed: %s%s%s", error.flags & FI_RECV ? "a receive" : "a send",
                   endpoint->api.fi_strerror(error.err), own ? "; " : "", own ? own : "");
}

static int ofi_poll(struct lt_link *base) {
    struct ofi_link *link = (struct ofi_link *)base;
    struct fi_cq_entry entries[BATCH];
    if (link->failed)
        return LT_ERROR;
    ssize_t count = fi_cq_read(endpoint_of(link)->cq, entries, BATCH);
    if (count < 0 && count != -FI_EAGAIN)
        return fail_queue(endpoint_of(link), count);
    for (ssize_t i = 0; i < count; i++) {
        struct operation *operation = entries[i].op_context;
        operation->done = 1;
        retire(operation->direction);
        base->moved++;
    }
    return issue(link, &link->in, 0) || issue(link, &link->out, 1) ? LT_ERROR : LT_OK;
}

/* An injected message, or the acknowledgement of a large one, may still be inside the provider. */
static void ofi_idle(struct lt_endpoint *base) {
    for (struct ofi_link *link = ((struct ofi_endpoint *)base)->latest; link; link = link->next)
        if (link->connected)
            link->failed = ofi_poll(&link->base) == LT_ERROR;
}

static int ofi_offer(struct lt_endpoint *base, const struct lt_meeting *meeting, struct lt_link **made,
                     void *blob, size_t *bytes) {
    struct ofi_endpoint *endpoint = (struct ofi_endpoint *)base;
    const struct fi_info *info = endpoint->info;
    if (!endpoint->ep && lt_ofi_raise(endpoint)) {
        lt_ofi_lower(endpoint);
        return LT_ERROR;
    }
    struct ofi_link *link = malloc(sizeof *link);
    if (!link)
        return lt_fail(base, "out of memory");
    *link = (struct ofi_link){
        .next = endpoint->latest,
        .base = {.endpoint = base, .window = LT_MAX_WINDOW},
        .piece_bytes = least(info->ep_attr->max_msg_size, PIECE_BYTES),
        .inject_bytes = info->tx_attr->inject_size,
        .out = {.complete = &link->base.sent, .depth = least(info->tx_attr->size, LT_MAX_WINDOW)},
        .in = {.complete = &link->base.received,
               .depth = least(info->rx_attr->size, LT_MAX_WINDOW),
               .tag = ++endpoint->links},
    };
    endpoint->latest = link;
    endpoint->held++;
    struct blob own = {.tag = endpoint->links, .largest = (uint32_t)link->piece_bytes};
    snprintf(own.provider, sizeof own.provider, "%s", info->fabric_attr->prov_name);
    memcpy(own.name, endpoint->name, endpoint->name_bytes);
    memcpy(blob, &own, *bytes = offsetof(struct blob, name) + endpoint->name_bytes);
    *made = &link->base;
    return LT_OK;
}

/* Returns a link's share of a queue of the provider's, so that no link keeps another from posting. */
static size_t share_of(const struct ofi_endpoint *endpoint, size_t entries) {
    size_t share = least(entries, QUEUE_ENTRIES / 2) / endpoint->held;
    return share ? share : 1;
}

/* Providers differ in what they make of an address that is inserted twice. */
static int find_peer(struct ofi_link *link) {
    struct ofi_endpoint *endpoint = endpoint_of(link);
    for (const struct ofi_link *other = endpoint->latest; other; other = other->next) {
        if (other->owns_peer && memcmp(other->peer_name, link->peer_name, NAME_BYTES) == 0) {
            link->peer = other->peer;
            return LT_OK;
        }
    }
    int inserted = fi_av_insert(endpoint->av, link->peer_name, 1, &link->peer, 0, NULL);
    if (inserted != 1)
        return fail_call(endpoint, "fi_av_insert", inserted < 0 ? inserted : -FI_EADDRNOTAVAIL);
    link->owns_peer = 1;
    return LT_OK;
}

static int ofi_connect(struct lt_link *base, const void *blob, size_t bytes) {
    struct ofi_link *link = (struct ofi_link *)base;
    struct ofi_endpoint *endpoint = endpoint_of(link);
    const char *provider = endpoint->info->fabric_attr->prov_name;
    struct blob peer = {0};
    if (bytes <= offsetof(struct blob, name) || bytes > sizeof peer)
        return lt_fail(base->endpoint, "the peer's address cannot have %zu bytes", bytes);
    memcpy(&peer, blob, bytes);
    if (strncmp(provider, peer.provider, sizeof peer.provider - 1))
        return lt_fail(base->endpoint,
                       "this rank uses the provider %s and the peer %.31s; choose one with --provider",
                       provider, peer.provider);
    link->out.tag = peer.tag;
    link->piece_bytes = least(link->piece_bytes, peer.largest);
    link->out.depth = least(link->out.depth, share_of(endpoint, endpoint->info->tx_attr->size));
    link->in.depth = least(link->in.depth, share_of(endpoint, endpoint->info->rx_attr->size));
    memcpy(link->peer_name, peer.name, NAME_BYTES);
    if (find_peer(link))
        return LT_ERROR;
    link->connected = 1;
    return LT_OK;
}

/* These providers close a connection only with its endpoint, which costs them little to replace. */
static int hoards_connections(const struct ofi_endpoint *endpoint) {
    const char *provider = endpoint->info->fabric_attr->prov_name;
    return strcmp(provider, "tcp") == 0 || strcmp(provider, "net") == 0;
}

/* Once a peer has been removed, shm of libfabric 1.17 takes one for another if it then has several. */
static int confuses_peers(const struct ofi_endpoint *endpoint) {
    return endpoint->base.bundles && strcmp(endpoint->info->fabric_attr->prov_name, "shm") == 0;
}

/* ofi_rxm frees a connection before it handles that connection's last completions, and crashes on
 * one that needs an answer. Nothing tells how many it holds; each operation in flight makes a few. */
static void drain(struct ofi_endpoint *endpoint) {
    struct fi_cq_entry entries[BATCH];
    for (int i = 0; i < 8 * LT_MAX_WINDOW; i++)
        if (fi_cq_read(endpoint->cq, entries, BATCH) == -FI_EAVAIL)
            fi_cq_readerr(endpoint->cq, &(struct fi_cq_err_entry){0}, 0);
}

/* tcp;ofi_rxm of libfabric 1.17 crashes if it is closed with half a message received. It copes if the
 * connection breaks first. */
static void break_connections(struct ofi_endpoint *endpoint) {
    if (strcmp(endpoint->info->fabric_attr->prov_name, "tcp;ofi_rxm") != 0)
        return;
    lt_ofi_hang_up(endpoint);
    drain(endpoint);
}

/* Returns whether every peer could be taken out of the address vector. */
static int forget_peers(struct ofi_endpoint *endpoint) {
    for (struct ofi_link *link = endpoint->latest; link; link = link->next)
        if (link->owns_peer && fi_av_remove(endpoint->av, &link->peer, 1, 0))
            return 0;
    return 1;
}

static void ofi_disconnect(struct lt_link *base, int clean) {
    struct ofi_link *link = (struct ofi_link *)base;
    struct ofi_endpoint *endpoint = endpoint_of(link);
    if (link->connected && (!clean || link->failed))
        drain(endpoint);
    endpoint->spoiled |= !clean || link->failed;
    if (--endpoint->held)
        return;
    if (endpoint->spoiled)
        break_connections(endpoint);
    if (endpoint->spoiled || hoards_connections(endpoint) || confuses_peers(endpoint) ||
        !forget_peers(endpoint))
        lt_ofi_lower(endpoint);
    endpoint->spoiled = 0;
    while ((link = endpoint->latest)) {
        endpoint->latest = link->next;
        free(link);
    }
}

const struct lt_ops lt_ofi_ops = {.offer = ofi_offer,
                                  .connect = ofi_connect,
                                  .send = ofi_send,
                                  .receive = ofi_receive,
                                  .poll = ofi_poll,
                                  .disconnect = ofi_disconnect,
                                  .idle = ofi_idle};

#endif

/* Tagged messages on PSM2's matched queue. A connection outlives its link, as under
 * MPI: the library can end one only by blocking until the peer agrees. */
#include "link.h"
#include "library.h"

#if __has_include(<psm2_mq.h>)
#include "pieces.h"

#include <stdlib.h>
#include <string.h>

// clang-format off
#define FUNCTIONS(X) \
    X(psm2_init) X(psm2_error_register_handler) X(psm2_error_get_string) X(psm2_ep_open_opts_get_defaults) \
    X(psm2_ep_open) X(psm2_ep_close) X(psm2_ep_connect) X(psm2_ep_epid_lookup2) X(psm2_epaddr_setctxt) \
    X(psm2_epaddr_getctxt) X(psm2_poll) X(psm2_mq_init) X(psm2_mq_isend) X(psm2_mq_irecv) X(psm2_mq_test) \
    X(psm2_mq_cancel)
// clang-format on

struct api {
    FUNCTIONS(LT_DL_FIELD)
};

enum {
    WINDOW = 64,                /* the library blocks a sender whose peer has 256 packets unread */
    CLOSE_TIMEOUT = 1000000000, /* ns; the least that the library takes */
};

struct blob {
    psm2_epid_t id;
    uint64_t tag;
};

struct psm_link {
    struct lt_link base;
    psm2_epaddr_t peer;
    uint64_t peer_tag;
    struct lt_pieces out, in;
};

struct psm_endpoint {
    struct lt_endpoint base;
    struct api psm;
    psm2_ep_t ep;
    psm2_mq_t queue;
    int64_t timeout;
    struct blob own; /* its tag counts the links */
    struct psm_link link;
};

static inline struct psm_endpoint *owner(const struct lt_link *link) {
    return (struct psm_endpoint *)link->endpoint;
}

__attribute__((cold)) static int fail(struct psm_endpoint *endpoint, const char *call, psm2_error_t error) {
    return lt_fail(&endpoint->base, "%s: %s", call, endpoint->psm.psm2_error_get_string(error));
}

static int psm_offer(struct lt_endpoint *base, const struct lt_meeting *meeting, struct lt_link **made,
                     void *blob, size_t *bytes) {
    struct psm_endpoint *endpoint = (struct psm_endpoint *)base;
    *made = &endpoint->link.base;
    **made = (struct lt_link){.endpoint = base, .window = lt_piece_window(base, meeting->largest, WINDOW)};
    endpoint->own.tag++;
    memcpy(blob, &endpoint->own, *bytes = sizeof endpoint->own);
    return (*made)->window < 2 ? LT_ERROR : LT_OK;
}

/* psm2_ep_connect has no form that does not block, so it gets the run's timeout. */
static int psm_connect(struct lt_link *base, const void *blob, size_t bytes) {
    struct psm_endpoint *endpoint = owner(base);
    struct psm_link *link = (struct psm_link *)base;
    const struct api *psm = &endpoint->psm;
    struct blob peer;
    if (bytes != sizeof peer)
        return lt_fail(base->endpoint, "the peer's address of %zu bytes is not one of PSM2", bytes);
    memcpy(&peer, blob, sizeof peer);
    link->peer_tag = peer.tag;

    /* The library also knows a peer that has only connected to us; the context marks the others. */
    psm2_epconn_t known;
    if (psm->psm2_ep_epid_lookup2(endpoint->ep, peer.id, &known) == PSM2_OK &&
        psm->psm2_epaddr_getctxt(known.addr)) {
        link->peer = known.addr;
        return LT_OK;
    }
    psm2_error_t own_error, error = psm->psm2_ep_connect(endpoint->ep, 1, &peer.id, NULL, &own_error,
                                                         &link->peer, endpoint->timeout);
    if (error != PSM2_OK)
        return fail(endpoint, "psm2_ep_connect", error);
    psm->psm2_epaddr_setctxt(link->peer, endpoint);
    return LT_OK;
}

static int psm_send(struct lt_link *base, const void *buffer, size_t bytes) {
    struct psm_endpoint *endpoint = owner(base);
    struct psm_link *link = (struct psm_link *)base;
    for (size_t done = 0;;) {
        uint32_t n = lt_piece_bytes(bytes - done);
        psm2_mq_req_t request;
        psm2_error_t error = endpoint->psm.psm2_mq_isend(endpoint->queue, link->peer, 0, link->peer_tag,
                                                         (const char *)buffer + done, n, NULL, &request);
        if (error != PSM2_OK)
            return fail(endpoint, "psm2_mq_isend", error);
        *lt_next_piece(&link->out) = request;
        lt_piece_started(&link->out, (done += n) == bytes);
        if (done == bytes)
            return LT_OK;
    }
}

static int psm_receive(struct lt_link *base, void *buffer, size_t bytes) {
    struct psm_endpoint *endpoint = owner(base);
    struct psm_link *link = (struct psm_link *)base;
    for (size_t done = 0;;) {
        uint32_t n = lt_piece_bytes(bytes - done);
        psm2_mq_req_t request;
        psm2_error_t error = endpoint->psm.psm2_mq_irecv(endpoint->queue, endpoint->own.tag, UINT64_MAX, 0,
                                                         (char *)buffer + done, n, NULL, &request);
        if (error != PSM2_OK)
            return fail(endpoint, "psm2_mq_irecv", error);
        *lt_next_piece(&link->in) = request;
        lt_piece_started(&link->in, (done += n) == bytes);
        if (done == bytes)
            return LT_OK;
    }
}

static inline int reap(struct lt_link *link, struct lt_pieces *pieces, uint64_t *complete, const char *what) {
    for (void **oldest; (oldest = lt_oldest_piece(pieces));) {
        psm2_mq_req_t request = *oldest;
        psm2_mq_status_t status;
        psm2_error_t error = owner(link)->psm.psm2_mq_test(&request, &status);
        if (error == PSM2_MQ_NO_COMPLETIONS)
            break;
        unsigned messages = lt_piece_done(pieces);
        if (error != PSM2_OK || (error = status.error_code) != PSM2_OK)
            return fail(owner(link), what, error);
        *complete += messages;
        link->moved++;
    }
    return LT_OK;
}

static int psm_poll(struct lt_link *base) {
    struct psm_endpoint *endpoint = owner(base);
    struct psm_link *link = (struct psm_link *)base;
    psm2_error_t error = endpoint->psm.psm2_poll(endpoint->ep);
    if (error > PSM2_OK_NO_PROGRESS)
        return fail(endpoint, "psm2_poll", error);
    base->moved += error == PSM2_OK;
    if (reap(base, &link->in, &base->received, "receive"))
        return LT_ERROR;
    return reap(base, &link->out, &base->sent, "send");
}

/* Neither a send nor a receive that has begun can be withdrawn; they stay with the library. */
static void psm_disconnect(struct lt_link *base, int clean) {
    const struct api *psm = &owner(base)->psm;
    struct psm_link *link = (struct psm_link *)base;
    for (void **oldest; (oldest = lt_oldest_piece(&link->in)); lt_piece_done(&link->in)) {
        psm2_mq_req_t request = *oldest;
        psm->psm2_mq_cancel(&request);
        base->endpoint->tainted |= psm->psm2_mq_test(&request, NULL) != PSM2_OK;
    }
    link->out.done = link->out.started;
}

static void psm_idle(struct lt_endpoint *base) {
    struct psm_endpoint *endpoint = (struct psm_endpoint *)base;
    endpoint->psm.psm2_poll(endpoint->ep);
}

static const struct lt_ops ops = {.offer = psm_offer,
                                  .connect = psm_connect,
                                  .send = psm_send,
                                  .receive = psm_receive,
                                  .poll = psm_poll,
                                  .disconnect = psm_disconnect,
                                  .idle = psm_idle};

int lt_psm2_open(struct lt_endpoint *base, const struct lt_psm2_options *options) {
    struct psm_endpoint *endpoint = (struct psm_endpoint *)base;
    const struct api *psm = &endpoint->psm;
    int major = PSM2_VERNO_MAJOR, minor = PSM2_VERNO_MINOR;
    struct psm2_ep_open_opts open;
    psm2_ep_t ep;
    psm2_error_t error;

    psm->psm2_error_register_handler(NULL, PSM2_ERRHANDLER_NO_HANDLER); /* the default one exits */
    if ((error = psm->psm2_init(&major, &minor)) || (error = psm->psm2_ep_open_opts_get_defaults(&open)))
        return fail(endpoint, "psm2_init", error);
    open.affinity = PSM2_EP_OPEN_AFFINITY_SKIP;
    open.timeout = endpoint->timeout = options->timeout;
    if (options->unit >= 0)
        open.unit = options->unit;
    if ((error = psm->psm2_ep_open(options->job, &open, &ep, &endpoint->own.id)))
        return fail(endpoint, "psm2_ep_open", error);
    endpoint->ep = ep;
    error = psm->psm2_mq_init(ep, PSM2_MQ_ORDERMASK_ALL, NULL, 0, &endpoint->queue);
    return error ? fail(endpoint, "psm2_mq_init", error) : LT_OK;
}

/* psm2_finalize is left out: it would end the library for another rail, and for an MPI that uses it. */
void lt_psm2_close(struct lt_endpoint *base, int clean) {
    struct psm_endpoint *endpoint = (struct psm_endpoint *)base;
    if (endpoint->ep)
        endpoint->psm.psm2_ep_close(endpoint->ep, clean ? PSM2_EP_CLOSE_GRACEFUL : PSM2_EP_CLOSE_FORCE,
                                    CLOSE_TIMEOUT);
    free(endpoint);
}

struct lt_endpoint *lt_psm2_new(const void *table) {
    struct psm_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (!endpoint)
        return NULL;
    memcpy(&endpoint->psm, table, sizeof endpoint->psm);
    endpoint->base = (struct lt_endpoint){.ops = &ops, .eager = 1};
    return &endpoint->base;
}

const char *lt_psm2_names(void) {
    return FUNCTIONS(LT_DL_NAME);
}

#endif

/*
 * Puts with events, on a matching interface with physical addresses.
 *
 * Each link exposes the two regions under match bits of its own. A receive sends the
 * peer a grant, an empty put that says where the message goes, and a send waits for its
 * grant. So nothing is ever unexpected, and no list entry is appended per message. In
 * ping-pong the grant travels right behind the message before.
 */
#include "link.h"
#include "library.h"

#if __has_include(<portals4.h>)
#include <stdlib.h>
#include <string.h>
#include <time.h>

// clang-format off
#define FUNCTIONS(X) \
    X(PtlInit) X(PtlFini) X(PtlNIInit) X(PtlNIFini) X(PtlGetPhysId) X(PtlGetUid) X(PtlEQAlloc) X(PtlEQGet) \
    X(PtlPTAlloc) X(PtlMDBind) X(PtlMEAppend) X(PtlMEUnlink) X(PtlPut)
// clang-format on

struct api {
    FUNCTIONS(LT_DL_FIELD)
};

enum {
    WINDOW = 64,
    EVENTS = 4096,      /* in the queue; the window shrinks until a link fills half at most */
    UNLINK_TRIES = 100, /* a millisecond apart, while a put is being written */
};

enum region { DATA, TOKEN, REGIONS };

/* Match bits, which also label a put's own events. */
enum { SLOT_MASK = 0xff, GRANT_BIT = 1 << 8, REGION_SHIFT = 9, LINK_SHIFT = 10 };

struct blob {
    uint64_t link; /* counts the links of an endpoint */
    ptl_process_t id;
    ptl_pt_index_t index;
};

/* A place in a region: the offset times REGIONS, plus the region. */
typedef uint64_t place;

struct outgoing {
    place from, to;
    size_t bytes;
    unsigned puts; /* that are not complete */
    int granted;
};

struct ptl_link {
    struct lt_link base;
    struct blob peer;
    ptl_handle_me_t entries[REGIONS];
    int appended, linked;
    uint64_t sends, started, receives;
    struct outgoing out[WINDOW];
    size_t missing[WINDOW]; /* bytes of each receive; an empty message counts as one */
};

struct ptl_endpoint {
    struct lt_endpoint base;
    struct api ptl;
    int initialised, opened;
    ptl_handle_ni_t interface;
    ptl_handle_eq_t events;
    ptl_handle_md_t sources[REGIONS], grants;
    const char *bound; /* the data region of sources, which is replaced once it is tainted */
    ptl_uid_t user;
    size_t piece; /* the largest put */
    struct blob own;
    struct ptl_link link;
};

static inline struct ptl_endpoint *owner(const struct lt_link *link) {
    return (struct ptl_endpoint *)link->endpoint;
}

static int check(struct ptl_endpoint *endpoint, const char *call, int code) {
    if (code == PTL_OK)
        return LT_OK;
    const char *why = code == PTL_NO_SPACE      ? "out of resources"
                      : code == PTL_ARG_INVALID ? "invalid argument, or no such interface"
                      : code == PTL_EQ_DROPPED  ? "events were lost"
                                                : "failed";
    return lt_fail(&endpoint->base, "%s: %s (code %d)", call, why, code);
}

#define CALL(endpoint, function, ...) check(endpoint, #function, (endpoint)->ptl.function(__VA_ARGS__))

static struct lt_region region(const struct ptl_endpoint *endpoint, enum region which) {
    return which == DATA ? endpoint->base.data : endpoint->base.token;
}

static inline place locate(const struct ptl_endpoint *endpoint, const void *buffer) {
    uintptr_t offset = (uintptr_t)buffer - (uintptr_t)endpoint->base.token.base;
    if (offset < endpoint->base.token.bytes)
        return offset * REGIONS + TOKEN;
    return ((uintptr_t)buffer - (uintptr_t)endpoint->base.data.base) * REGIONS + DATA;
}

static inline uint64_t bits(const struct blob *side, enum region which, uint64_t message) {
    return side->link << LINK_SHIFT | (uint64_t)which << REGION_SHIFT | message % WINDOW;
}

/* Puts the sends that have their grant, in order. */
static int put_granted(struct ptl_endpoint *endpoint) {
    struct ptl_link *link = &endpoint->link;
    for (struct outgoing *m; link->started < link->sends && (m = &link->out[link->started % WINDOW])->granted;
         link->started++) {
        size_t done = 0;
        m->granted = 0;
        do {
            size_t n = m->bytes - done < endpoint->piece ? m->bytes - done : endpoint->piece;
            if (CALL(endpoint, PtlPut, endpoint->sources[m->from % REGIONS], m->from / REGIONS + done, n,
                     PTL_NO_ACK_REQ, link->peer.id, link->peer.index,
                     bits(&link->peer, m->to % REGIONS, link->started), m->to / REGIONS + done,
                     (void *)(uintptr_t)bits(&endpoint->own, DATA, link->started), 0))
                return LT_ERROR;
            m->puts++;
            done += n;
        } while (done < m->bytes);
    }
    return LT_OK;
}

static int ptl_send(struct lt_link *base, const void *buffer, size_t bytes) {
    struct ptl_link *link = (struct ptl_link *)base;
    struct outgoing *message = &link->out[link->sends++ % WINDOW];
    message->from = locate(owner(base), buffer);
    message->bytes = bytes;
    return put_granted(owner(base));
}

static int ptl_receive(struct lt_link *base, void *buffer, size_t bytes) {
    struct ptl_endpoint *endpoint = owner(base);
    struct ptl_link *link = (struct ptl_link *)base;
    uint64_t message = link->receives++;
    link->missing[message % WINDOW] = bytes ? bytes : 1;
    return CALL(endpoint, PtlPut, endpoint->grants, 0, 0, PTL_NO_ACK_REQ, link->peer.id, link->peer.index,
                bits(&link->peer, TOKEN, message) | GRANT_BIT, 0,
                (void *)(uintptr_t)bits(&endpoint->own, TOKEN, message), locate(endpoint, buffer));
}

static int take(struct ptl_endpoint *endpoint, const ptl_event_t *event) {
    struct ptl_link *link = &endpoint->link;
    uint64_t label = (uintptr_t)event->user_ptr;
    if (label >> LINK_SHIFT != endpoint->own.link)
        return LT_OK; /* of a link that has failed */
    if (event->ni_fail_type == PTL_NI_UNDELIVERABLE)
        return lt_fail(&endpoint->base, "a put could not be delivered");
    if (event->ni_fail_type != PTL_NI_OK)
        return lt_fail(&endpoint->base, "event %d reports failure %d", event->type, event->ni_fail_type);
    link->base.moved++;
    unsigned slot = (event->type == PTL_EVENT_PUT ? event->match_bits & SLOT_MASK : label) % WINDOW;
    if (event->type == PTL_EVENT_LINK) {
        link->linked++;
    } else if (event->type == PTL_EVENT_SEND) {
        link->out[slot].puts--;
    } else if (event->type == PTL_EVENT_PUT && event->match_bits & GRANT_BIT) {
        link->out[slot].to = event->hdr_data;
        link->out[slot].granted = 1;
    } else if (event->type == PTL_EVENT_PUT) {
        link->missing[slot] -= event->mlength ? event->mlength : 1;
    }
    return LT_OK;
}

/* Events may come in any order, so each message keeps its own account. */
static int ptl_poll(struct lt_link *base) {
    struct ptl_endpoint *endpoint = owner(base);
    struct ptl_link *link = (struct ptl_link *)base;
    ptl_event_t event;
    for (int code; (code = endpoint->ptl.PtlEQGet(endpoint->events, &event)) != PTL_EQ_EMPTY;)
        if (check(endpoint, "PtlEQGet", code) || take(endpoint, &event))
            return LT_ERROR;
    while (base->received < link->receives && link->missing[base->received % WINDOW] == 0)
        base->received++;
    while (base->sent < link->started && link->out[base->sent % WINDOW].puts == 0)
        base->sent++;
    return put_granted(endpoint);
}

/* Once the entries are gone, the interface drops whatever comes for them. */
static void ptl_disconnect(struct lt_link *base, int clean) {
    struct ptl_endpoint *endpoint = owner(base);
    struct ptl_link *link = (struct ptl_link *)base;
    while (link->appended) {
        ptl_handle_me_t entry = link->entries[--link->appended];
        int tries = UNLINK_TRIES;
        while (endpoint->ptl.PtlMEUnlink(entry) == PTL_IN_USE && --tries)
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        endpoint->base.tainted |= tries == 0;
    }
}

static int expose(struct ptl_endpoint *endpoint, enum region which) {
    const ptl_me_t entry = {.start = region(endpoint, which).base,
                            .length = region(endpoint, which).bytes,
                            .ct_handle = PTL_CT_NONE,
                            .uid = endpoint->user,
                            .options = PTL_ME_OP_PUT | PTL_ME_EVENT_UNLINK_DISABLE,
                            .match_id.phys = {.nid = PTL_NID_ANY, .pid = PTL_PID_ANY},
                            .match_bits = bits(&endpoint->own, which, 0),
                            .ignore_bits = GRANT_BIT | SLOT_MASK};
    return CALL(endpoint, PtlMEAppend, endpoint->interface, endpoint->own.index, &entry, PTL_PRIORITY_LIST,
                (void *)(uintptr_t)entry.match_bits, &endpoint->link.entries[which]);
}

static int bind_source(struct ptl_endpoint *endpoint, enum region which, unsigned options,
                       ptl_handle_md_t *handle) {
    const ptl_md_t descriptor = {.start = region(endpoint, which).base,
                                 .length = region(endpoint, which).bytes,
                                 .options = options,
                                 .eq_handle = endpoint->events,
                                 .ct_handle = PTL_CT_NONE};
    return CALL(endpoint, PtlMDBind, endpoint->interface, &descriptor, handle);
}

static int ptl_offer(struct lt_endpoint *base, const struct lt_meeting *meeting, struct lt_link **made,
                     void *blob, size_t *bytes) {
    struct ptl_endpoint *endpoint = (struct ptl_endpoint *)base;
    struct ptl_link *link = &endpoint->link;
    size_t events = 2 * (meeting->largest / endpoint->piece + 1) + 1; /* a message each way, and a grant */
    size_t window = EVENTS / 2 / events;
    if (window < 2)
        return lt_fail(base, "the message is too large for an interface that puts %zu bytes at once",
                       endpoint->piece);
    if (endpoint->bound != base->data.base && bind_source(endpoint, DATA, 0, &endpoint->sources[DATA]))
        return LT_ERROR;
    endpoint->bound = base->data.base;
    *link = (struct ptl_link){.base = {.endpoint = base, .window = window < WINDOW ? window : WINDOW}};
    endpoint->own.link++;
    for (; link->appended < REGIONS; link->appended++)
        if (expose(endpoint, link->appended)) {
            ptl_disconnect(&link->base, 0);
            return LT_ERROR;
        }
    memcpy(blob, &endpoint->own, *bytes = sizeof endpoint->own);
    *made = &link->base;
    return LT_OK;
}

static int ptl_connect(struct lt_link *base, const void *blob, size_t bytes) {
    struct ptl_link *link = (struct ptl_link *)base;
    if (bytes != sizeof link->peer)
        return lt_fail(base->endpoint, "the peer's address of %zu bytes is not one of Portals", bytes);
    memcpy(&link->peer, blob, bytes);
    if (ptl_poll(base))
        return LT_ERROR;
    return link->linked == REGIONS ? LT_OK : LT_AGAIN;
}

static const struct lt_ops ops = {.offer = ptl_offer,
                                  .connect = ptl_connect,
                                  .send = ptl_send,
                                  .receive = ptl_receive,
                                  .poll = ptl_poll,
                                  .disconnect = ptl_disconnect};

int lt_portals_open(struct lt_endpoint *base, int interface, uint32_t *nid) {
    struct ptl_endpoint *e = (struct ptl_endpoint *)base;
    ptl_ni_limits_t limits;
    if (check(e, "PtlInit", e->ptl.PtlInit()))
        return LT_ERROR;
    e->initialised = 1;
    if (CALL(e, PtlNIInit, interface < 0 ? PTL_IFACE_DEFAULT : (ptl_interface_t)interface,
             PTL_NI_MATCHING | PTL_NI_PHYSICAL, PTL_PID_ANY, NULL, &limits, &e->interface))
        return LT_ERROR;
    e->opened = 1;
    e->piece = limits.max_msg_size;
    if (CALL(e, PtlGetPhysId, e->interface, &e->own.id) || CALL(e, PtlGetUid, e->interface, &e->user) ||
        CALL(e, PtlEQAlloc, e->interface, EVENTS, &e->events) ||
        CALL(e, PtlPTAlloc, e->interface, 0, e->events, PTL_PT_ANY, &e->own.index) ||
        bind_source(e, DATA, 0, &e->sources[DATA]) || bind_source(e, TOKEN, 0, &e->sources[TOKEN]) ||
        bind_source(e, TOKEN, PTL_MD_EVENT_SUCCESS_DISABLE, &e->grants))
        return LT_ERROR;
    e->bound = base->data.base;
    *nid = e->own.id.phys.nid;
    return LT_OK;
}

/* Closing the interface releases all that was made on it. */
void lt_portals_close(struct lt_endpoint *base) {
    struct ptl_endpoint *endpoint = (struct ptl_endpoint *)base;
    if (endpoint->opened)
        endpoint->ptl.PtlNIFini(endpoint->interface);
    if (endpoint->initialised)
        endpoint->ptl.PtlFini();
    free(endpoint);
}

struct lt_endpoint *lt_portals_new(const void *table) {
    struct ptl_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (endpoint) {
        memcpy(&endpoint->ptl, table, sizeof endpoint->ptl);
        endpoint->base.ops = &ops;
    }
    return (struct lt_endpoint *)endpoint;
}

const char *lt_portals_names(void) {
    return FUNCTIONS(LT_DL_NAME);
}

#endif

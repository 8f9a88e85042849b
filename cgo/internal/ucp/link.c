/* Tagged messages over one UCP endpoint per link. A failed link takes the worker with it,
 * which is the only way to be rid of half-received messages; the next link gets a new one.
 * Until then its memory stays, since the worker may hold its requests. */
#define _GNU_SOURCE
#include "link.h"
#include "library.h"

#if UCP_API_MAJOR * 100 + UCP_API_MINOR >= 112
#include <stdlib.h>
#include <string.h>

// clang-format off
#define FUNCTIONS(X) \
    X(ucp_get_version_string) X(ucs_status_string) X(ucp_config_read) X(ucp_config_modify) \
    X(ucp_config_release) X(ucp_init_version) X(ucp_cleanup) X(ucp_context_query) X(ucp_context_print_info) \
    X(ucp_mem_map) X(ucp_mem_unmap) X(ucp_worker_create) X(ucp_worker_destroy) X(ucp_worker_query) \
    X(ucp_worker_release_address) X(ucp_worker_progress) X(ucp_ep_create) X(ucp_ep_close_nbx) \
    X(ucp_tag_send_nbx) X(ucp_tag_recv_nbx) X(ucp_request_check_status) X(ucp_request_cancel) \
    X(ucp_request_free)
// clang-format on

struct api {
    FUNCTIONS(LT_DL_FIELD)
};

/* A worker's two addresses. UCX takes hosts that share a kernel, as containers do, for one,
 * and would bypass the network between them; the second address has no such shortcut. */
enum { ANY_PATH, NETWORK_ONLY, PATHS };

struct blob {
    ucp_tag_t tag;
    char host[sizeof((struct lt_ucp_options *)0)->host];
    uint16_t bytes[PATHS];
    char addresses[LT_BLOB_BYTES - 128];
};

/* The outstanding messages of one direction. */
struct lane {
    uint64_t posted;
    void *requests[LT_MAX_WINDOW]; /* NULL for one that completed at once */
    char *storage;                 /* room for as many of UCX's requests */
};

struct ucp_link {
    struct lt_link base;
    ucp_ep_h ep;
    ucp_tag_t tag, peer_tag; /* of incoming and of outgoing messages */
    ucs_status_t lost;       /* what the error handler was told */
    struct lane out, in;
    struct ucp_link *next; /* among the spare ones */
};

struct ucp_endpoint {
    struct lt_endpoint base;
    struct api ucp;
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_mem_h registration;
    ucs_memory_type_t data_type;
    size_t request_bytes;
    uint64_t links; /* so far; each takes its number for its tag */
    unsigned held;  /* links */
    int spoiled;    /* one of those that were held together has failed */
    struct ucp_link *spare;
    struct blob own;
};

static inline struct ucp_endpoint *owner(const struct lt_link *link) {
    return (struct ucp_endpoint *)link->endpoint;
}

__attribute__((cold)) static int fail(struct ucp_endpoint *endpoint, const char *call, ucs_status_t status) {
    return lt_fail(&endpoint->base, "%s: %s", call, endpoint->ucp.ucs_status_string(status));
}

static int learn_addresses(struct ucp_endpoint *endpoint) {
    struct blob *own = &endpoint->own;
    for (size_t path = 0, used = 0; path < PATHS; used += own->bytes[path++]) {
        ucp_worker_attr_t attr = {
            .field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS | UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS,
            .address_flags = path == NETWORK_ONLY ? UCP_WORKER_ADDRESS_FLAG_NET_ONLY : 0};
        ucs_status_t status = endpoint->ucp.ucp_worker_query(endpoint->worker, &attr);
        if (status != UCS_OK)
            return fail(endpoint, "ucp_worker_query", status);
        int fits = attr.address_length <= sizeof own->addresses - used;
        if (fits)
            memcpy(own->addresses + used, attr.address, own->bytes[path] = (uint16_t)attr.address_length);
        endpoint->ucp.ucp_worker_release_address(endpoint->worker, attr.address);
        if (!fits)
            return lt_fail(&endpoint->base, "UCX has too many devices here; choose some with --device");
    }
    return LT_OK;
}

/* UCX queues its copies from other processes, and aborts if a worker ends while one is queued.
 * It reports no progress for rounds that only tidy up, so one quiet round does not show the end.
 * The limit is for a peer that never stops sending. */
static void drain_worker(struct ucp_endpoint *endpoint) {
    enum { QUIET_ROUNDS = 1 << 10, MOST_ROUNDS = 1 << 16 };
    int quiet = 0;
    for (int round = 0; round < MOST_ROUNDS && quiet < QUIET_ROUNDS; round++)
        quiet = endpoint->ucp.ucp_worker_progress(endpoint->worker) ? 0 : quiet + 1;
}

static void stop_worker(struct ucp_endpoint *endpoint) {
    if (!endpoint->worker)
        return;
    drain_worker(endpoint);
    endpoint->ucp.ucp_worker_destroy(endpoint->worker);
    endpoint->worker = NULL;
}

static int start_worker(struct ucp_endpoint *endpoint) {
    const ucp_worker_params_t params = {.field_mask =
                                            UCP_WORKER_PARAM_FIELD_THREAD_MODE | UCP_WORKER_PARAM_FIELD_FLAGS,
                                        .thread_mode = UCS_THREAD_MODE_SINGLE,
                                        .flags = UCP_WORKER_FLAG_IGNORE_REQUEST_LEAK};
    ucs_status_t status = endpoint->ucp.ucp_worker_create(endpoint->context, &params, &endpoint->worker);
    if (status != UCS_OK) {
        endpoint->worker = NULL;
        return fail(endpoint, "ucp_worker_create", status);
    }
    if (learn_addresses(endpoint) == LT_OK)
        return LT_OK;
    stop_worker(endpoint);
    return LT_ERROR;
}

static struct ucp_link *take_link(struct ucp_endpoint *endpoint) {
    struct ucp_link *link = endpoint->spare;
    if (link) {
        endpoint->spare = link->next;
        return link;
    }
    size_t lane_bytes = LT_MAX_WINDOW * endpoint->request_bytes;
    char *storage = aligned_alloc(64, 2 * lane_bytes);
    link = storage ? calloc(1, sizeof *link) : NULL;
    if (!link) {
        free(storage);
        return NULL;
    }
    link->out.storage = memset(storage, 0, 2 * lane_bytes);
    link->in.storage = storage + lane_bytes;
    return link;
}

static int ucp_offer(struct lt_endpoint *base, const struct lt_meeting *meeting, struct lt_link **made,
                     void *blob, size_t *bytes) {
    struct ucp_endpoint *endpoint = (struct ucp_endpoint *)base;
    if (!endpoint->worker && start_worker(endpoint))
        return LT_ERROR;
    struct ucp_link *link = take_link(endpoint);
    if (!link)
        return lt_fail(base, "out of memory");
    endpoint->held++;
    link->base = (struct lt_link){.endpoint = base, .window = LT_MAX_WINDOW};
    link->tag = ++endpoint->links;
    link->lost = UCS_OK;
    link->out.posted = link->in.posted = 0;
    endpoint->own.tag = link->tag;
    *bytes = offsetof(struct blob, addresses) + endpoint->own.bytes[0] + endpoint->own.bytes[1];
    memcpy(blob, &endpoint->own, *bytes);
    *made = &link->base;
    return LT_OK;
}

/* Without a handler UCX aborts the process when a peer fails. */
static void note_loss(void *argument, ucp_ep_h ep, ucs_status_t status) {
    struct ucp_link *link = argument;
    if (ep == link->ep)
        link->lost = status;
}

static int ucp_connect(struct lt_link *base, const void *blob, size_t bytes) {
    struct ucp_endpoint *endpoint = owner(base);
    struct ucp_link *link = (struct ucp_link *)base;
    struct blob peer = {0};
    memcpy(&peer, blob, bytes < sizeof peer ? bytes : sizeof peer);
    if (bytes > sizeof peer || bytes != offsetof(struct blob, addresses) + peer.bytes[0] + peer.bytes[1])
        return lt_fail(base->endpoint, "the peer's address of %zu bytes is not one of UCX", bytes);
    int same_host = memcmp(peer.host, endpoint->own.host, sizeof peer.host) == 0;
    const ucp_ep_params_t params = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = (const ucp_address_t *)(peer.addresses + (same_host ? 0 : peer.bytes[ANY_PATH])),
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {note_loss, link}};
    link->peer_tag = peer.tag;
    ucs_status_t status = endpoint->ucp.ucp_ep_create(endpoint->worker, &params, &link->ep);
    if (status == UCS_OK)
        return LT_OK;
    link->ep = NULL;
    return fail(endpoint, "ucp_ep_create", status);
}

/* Describes the lane's next message. Naming the memory's type saves UCX a search. */
static inline void prepare(const struct ucp_endpoint *endpoint, const struct lane *lane, const void *buffer,
                           ucp_request_param_t *param) {
    int is_token = (uintptr_t)buffer - (uintptr_t)endpoint->base.token.base < endpoint->base.token.bytes;
    param->op_attr_mask = UCP_OP_ATTR_FIELD_REQUEST | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    param->memory_type = is_token ? UCS_MEMORY_TYPE_HOST : endpoint->data_type;
    /* A request's handle points just past its storage. */
    param->request = lane->storage + (lane->posted % LT_MAX_WINDOW + 1) * endpoint->request_bytes;
}

static inline int track(struct ucp_endpoint *endpoint, struct lane *lane, uint64_t *complete, void *request,
                        const char *call) {
    if (UCS_PTR_IS_ERR(request))
        return fail(endpoint, call, UCS_PTR_STATUS(request));
    *complete += !request && *complete == lane->posted;
    lane->requests[lane->posted++ % LT_MAX_WINDOW] = request;
    return LT_OK;
}

static int ucp_send(struct lt_link *base, const void *buffer, size_t bytes) {
    struct ucp_endpoint *endpoint = owner(base);
    struct ucp_link *link = (struct ucp_link *)base;
    ucp_request_param_t param;
    prepare(endpoint, &link->out, buffer, &param);
    void *request = endpoint->ucp.ucp_tag_send_nbx(link->ep, buffer, bytes, link->peer_tag, &param);
    return track(endpoint, &link->out, &base->sent, request, "ucp_tag_send_nbx");
}

static int ucp_receive(struct lt_link *base, void *buffer, size_t bytes) {
    struct ucp_endpoint *endpoint = owner(base);
    struct ucp_link *link = (struct ucp_link *)base;
    ucp_request_param_t param;
    prepare(endpoint, &link->in, buffer, &param);
    void *request =
        endpoint->ucp.ucp_tag_recv_nbx(endpoint->worker, buffer, bytes, link->tag, UINT64_MAX, &param);
    return track(endpoint, &link->in, &base->received, request, "ucp_tag_recv_nbx");
}

static inline int reap(struct ucp_endpoint *endpoint, const struct lane *lane, uint64_t *complete,
                       const char *what) {
    for (; *complete < lane->posted; ++*complete) {
        void *request = lane->requests[*complete % LT_MAX_WINDOW];
        ucs_status_t status = request ? endpoint->ucp.ucp_request_check_status(request) : UCS_OK;
        if (status != UCS_OK)
            return status == UCS_INPROGRESS ? LT_OK : fail(endpoint, what, status);
    }
    return LT_OK;
}

static int ucp_poll(struct lt_link *base) {
    struct ucp_endpoint *endpoint = owner(base);
    struct ucp_link *link = (struct ucp_link *)base;
    base->moved += endpoint->ucp.ucp_worker_progress(endpoint->worker);
    if (reap(endpoint, &link->in, &base->received, "receive") ||
        reap(endpoint, &link->out, &base->sent, "send"))
        return LT_ERROR;
    return link->lost == UCS_OK ? LT_OK : fail(endpoint, "UCX lost the peer", link->lost);
}

/* Closing by force asks nothing of the peer, and ends the link's sends. */
static void ucp_disconnect(struct lt_link *base, int clean) {
    struct ucp_endpoint *endpoint = owner(base);
    struct ucp_link *link = (struct ucp_link *)base;
    const struct api *ucp = &endpoint->ucp;
    for (uint64_t i = base->received; i < link->in.posted; i++) {
        void *request = link->in.requests[i % LT_MAX_WINDOW];
        if (request && ucp->ucp_request_check_status(request) == UCS_INPROGRESS)
            ucp->ucp_request_cancel(endpoint->worker, request);
    }
    const ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                       .flags = UCP_EP_CLOSE_FLAG_FORCE};
    void *closing = link->ep ? ucp->ucp_ep_close_nbx(link->ep, &force) : NULL;
    link->ep = NULL;
    if (UCS_PTR_IS_PTR(closing)) {
        ucp->ucp_worker_progress(endpoint->worker);
        ucp->ucp_request_free(closing); /* later progress finishes it */
    }
    link->next = endpoint->spare;
    endpoint->spare = link;
    endpoint->spoiled |= !clean;
    if (--endpoint->held == 0 && endpoint->spoiled) {
        stop_worker(endpoint);
        endpoint->spoiled = 0;
    }
}

static void ucp_idle(struct lt_endpoint *base) {
    struct ucp_endpoint *endpoint = (struct ucp_endpoint *)base;
    if (endpoint->worker)
        endpoint->ucp.ucp_worker_progress(endpoint->worker);
}

static const struct lt_ops ops = {.offer = ucp_offer,
                                  .connect = ucp_connect,
                                  .send = ucp_send,
                                  .receive = ucp_receive,
                                  .poll = ucp_poll,
                                  .disconnect = ucp_disconnect,
                                  .idle = ucp_idle};

static int start_context(struct ucp_endpoint *endpoint, const char *devices) {
    const struct api *ucp = &endpoint->ucp;
    const ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
    ucp_config_t *config;
    ucp_context_h context;
    ucs_status_t status = ucp->ucp_config_read(NULL, NULL, &config);
    if (status != UCS_OK)
        return fail(endpoint, "reading the UCX_ variables", status);
    if (*devices)
        status = ucp->ucp_config_modify(config, "NET_DEVICES", devices);
    if (status == UCS_OK)
        status = ucp->ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &params, config, &context);
    ucp->ucp_config_release(config);
    if (status != UCS_OK)
        return fail(endpoint, "ucp_init", status);
    endpoint->context = context;
    return LT_OK;
}

/* Registers all buffers now, so that no timed message pays for it. */
static int register_data(struct ucp_endpoint *endpoint) {
    const ucp_mem_map_params_t params = {.field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS |
                                                       UCP_MEM_MAP_PARAM_FIELD_LENGTH |
                                                       UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE,
                                         .address = endpoint->base.data.base,
                                         .length = endpoint->base.data.bytes,
                                         .memory_type = endpoint->data_type};
    ucp_mem_h registration;
    ucs_status_t status = endpoint->ucp.ucp_mem_map(endpoint->context, &params, &registration);
    if (status != UCS_OK)
        return lt_fail(&endpoint->base, "registering %zu bytes of buffers: %s; is `ulimit -l` that large?",
                       params.length, endpoint->ucp.ucs_status_string(status));
    endpoint->registration = registration;
    return LT_OK;
}

int lt_ucp_open(struct lt_endpoint *base, const struct lt_ucp_options *options) {
    struct ucp_endpoint *endpoint = (struct ucp_endpoint *)base;
    if (start_context(endpoint, options->devices))
        return LT_ERROR;
    ucp_context_attr_t attr = {.field_mask = UCP_ATTR_FIELD_REQUEST_SIZE | UCP_ATTR_FIELD_MEMORY_TYPES};
    ucs_status_t status = endpoint->ucp.ucp_context_query(endpoint->context, &attr);
    if (status != UCS_OK)
        return fail(endpoint, "ucp_context_query", status);
    if (options->gpu && !(attr.memory_types & UCS_BIT(UCS_MEMORY_TYPE_CUDA)))
        return lt_fail(base, "this UCX is not CUDA-aware, or UCX_TLS leaves cuda out, so it cannot take "
                             "--use-gpu-memory");
    endpoint->data_type = options->gpu ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_HOST;
    memcpy(endpoint->own.host, options->host, sizeof options->host);

    endpoint->request_bytes = (attr.request_size + 63) / 64 * 64;
    return start_worker(endpoint) ? LT_ERROR : register_data(endpoint);
}

char *lt_ucp_describe(struct lt_endpoint *base) {
    struct ucp_endpoint *endpoint = (struct ucp_endpoint *)base;
    char *text = NULL;
    size_t bytes;
    FILE *stream = open_memstream(&text, &bytes);
    if (stream) {
        endpoint->ucp.ucp_context_print_info(endpoint->context, stream);
        fclose(stream);
    }
    return text;
}

void lt_ucp_close(struct lt_endpoint *base) {
    struct ucp_endpoint *endpoint = (struct ucp_endpoint *)base;
    stop_worker(endpoint);
    if (endpoint->registration)
        endpoint->ucp.ucp_mem_unmap(endpoint->context, endpoint->registration);
    if (endpoint->context)
        endpoint->ucp.ucp_cleanup(endpoint->context);
    while (endpoint->spare) {
        struct ucp_link *link = take_link(endpoint);
        free(link->out.storage);
        free(link);
    }
    free(endpoint);
}

struct lt_endpoint *lt_ucp_new(const void *table) {
    struct ucp_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (endpoint) {
        endpoint->base = (struct lt_endpoint){.ops = &ops, .eager = 1};
        memcpy(&endpoint->ucp, table, sizeof endpoint->ucp);
    }
    return (struct lt_endpoint *)endpoint;
}

const char *lt_ucp_version(const void *table) {
    return ((const struct api *)table)->ucp_get_version_string();
}

const char *lt_ucp_names(void) {
    return FUNCTIONS(LT_DL_NAME);
}

#endif

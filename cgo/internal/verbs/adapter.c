/* What a rank holds for the whole run: an adapter, and its registrations. */
#include "link.h"

#ifdef LT_HAVE_VERBS

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* Nothing is read before its completion, so the bus may reorder writes; some need that for full speed. */
enum {
    ACCESS = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ |
             IBV_ACCESS_RELAXED_ORDERING
};

static const struct lt_ops ops = {.offer = lt_verbs_offer,
                                  .connect = lt_verbs_connect,
                                  .send = lt_verbs_send,
                                  .receive = lt_verbs_receive,
                                  .read = lt_verbs_read,
                                  .poll = lt_verbs_poll,
                                  .disconnect = lt_verbs_disconnect};

const char *lt_verbs_functions(void) {
    return FUNCTIONS(LT_DL_NAME);
}

struct lt_endpoint *lt_verbs_new(const void *table) {
    struct verbs_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (!endpoint)
        return NULL;
    endpoint->base.ops = &ops;
    endpoint->inline_bytes = 220; /* with its header, four blocks of a ConnectX's send queue */
    memcpy(&endpoint->api, table, sizeof endpoint->api);
    return &endpoint->base;
}

int lt_verbs_list(struct lt_endpoint *base, char *names, size_t bytes) {
    struct verbs_endpoint *endpoint = (struct verbs_endpoint *)base;
    struct ibv_device **devices = endpoint->api.ibv_get_device_list(NULL);
    if (!devices) /* ENOSYS is a kernel without RDMA, and so without adapters */
        return errno == ENOSYS ? LT_OK : lt_fail(base, "ibv_get_device_list: %s", strerror(errno));
    size_t used = 0;
    for (struct ibv_device **device = devices; *device && used < bytes; device++)
        if ((*device)->transport_type == IBV_TRANSPORT_IB)
            used += (size_t)snprintf(names + used, bytes - used, "%s ", (*device)->name);
    endpoint->api.ibv_free_device_list(devices);
    return LT_OK;
}

int lt_verbs_fail_locking(struct verbs_endpoint *endpoint, const char *call) {
    int cause = errno;
    struct rlimit limit;
    if ((cause != ENOMEM && cause != EPERM) || getrlimit(RLIMIT_MEMLOCK, &limit) ||
        limit.rlim_cur == RLIM_INFINITY)
        return lt_fail(&endpoint->base, "%s: %s", call, strerror(cause));
    size_t queues = 256 << 10, data = endpoint->on_gpu ? 0 : endpoint->base.data.bytes;
    return lt_fail(&endpoint->base,
                   "%s: %s; the rank must lock about %zu KiB but its memlock limit (ulimit -l) is %llu KiB: "
                   "set LimitMEMLOCK=infinity for slurmd and PropagateResourceLimitsExcept=MEMLOCK in "
                   "slurm.conf, or raise it in limits.conf",
                   call, strerror(cause), (data + sizeof(struct pinned) + queues) >> 10,
                   (unsigned long long)limit.rlim_cur >> 10);
}

static struct ibv_mr *pin(struct verbs_endpoint *endpoint, void *base, size_t bytes, unsigned access) {
    return endpoint->api.ibv_reg_mr_iova2(endpoint->domain, base, bytes, (uintptr_t)base, access);
}

int lt_verbs_take_pinned(struct verbs_link *link) {
    struct verbs_endpoint *endpoint = endpoint_of(link);
    if (!endpoint->spare) {
        void *memory = aligned_alloc(alignof(struct pinned), sizeof(struct pinned));
        if (!memory)
            return lt_fail(&endpoint->base, "out of memory");
        endpoint->spare = pin(endpoint, memory, sizeof(struct pinned), IBV_ACCESS_LOCAL_WRITE);
        if (!endpoint->spare) {
            lt_verbs_fail_locking(endpoint, "ibv_reg_mr");
            free(memory);
            return LT_ERROR;
        }
    }
    link->own = endpoint->spare;
    link->pinned = link->own->addr;
    endpoint->spare = NULL;
    return LT_OK;
}

static void free_pinned(struct verbs_endpoint *endpoint, struct ibv_mr *region) {
    if (!region)
        return;
    void *memory = region->addr;
    endpoint->api.ibv_dereg_mr(region);
    free(memory);
}

void lt_verbs_return_pinned(struct verbs_link *link) {
    struct verbs_endpoint *endpoint = endpoint_of(link);
    if (endpoint->spare)
        free_pinned(endpoint, link->own);
    else
        endpoint->spare = link->own;
}

int lt_verbs_open_adapter(struct lt_endpoint *base, const char *name) {
    struct verbs_endpoint *endpoint = (struct verbs_endpoint *)base;
    struct ibv_device **devices = endpoint->api.ibv_get_device_list(NULL);
    int cause = devices ? ENODEV : errno;
    for (struct ibv_device **device = devices; device && *device; device++)
        if (strcmp((*device)->name, name) == 0 &&
            !(endpoint->context = endpoint->api.ibv_open_device(*device)))
            cause = errno;
    if (devices)
        endpoint->api.ibv_free_device_list(devices);
    errno = cause;
    return endpoint->context ? LT_OK : lt_verbs_fail_locking(endpoint, "ibv_open_device");
}

int lt_verbs_data_direct(struct lt_endpoint *base, void *function, char *folder, size_t bytes) {
    int (*ask)(struct ibv_context *, char *, size_t) = function;
    return ask(((struct verbs_endpoint *)base)->context, folder, bytes);
}

/* Reads reach the port's rate only with as many under way as the adapter allows. */
static int find_read_depth(struct verbs_endpoint *endpoint) {
    struct ibv_device_attr limits;
    int status = endpoint->api.ibv_query_device(endpoint->context, &limits);
    if (status)
        return lt_fail(&endpoint->base, "ibv_query_device: %s", strerror(status));
    endpoint->reads = least(least(limits.max_qp_rd_atom, limits.max_qp_init_rd_atom), LT_MAX_WINDOW);
    return LT_OK;
}

int lt_verbs_open(struct lt_endpoint *base, const char *adapter, struct lt_verbs_settings settings) {
    struct verbs_endpoint *endpoint = (struct verbs_endpoint *)base;
    endpoint->settings = settings;
    if (lt_verbs_open_adapter(base, adapter) || find_read_depth(endpoint))
        return LT_ERROR;
    if (!(endpoint->domain = endpoint->api.ibv_alloc_pd(endpoint->context)))
        return lt_fail(base, "ibv_alloc_pd: %s", strerror(errno));
    if (!(endpoint->token = pin(endpoint, base->token.base, base->token.bytes, ACCESS)))
        return lt_verbs_fail_locking(endpoint, "ibv_reg_mr");
    return LT_OK;
}

/* A host that cannot make a link should fail once, at set-up, and not with every partner. */
static int try_link(struct lt_endpoint *base) {
    struct lt_link *link;
    struct address address;
    size_t bytes;
    if (lt_verbs_offer(base, &(struct lt_meeting){0}, &link, &address, &bytes))
        return LT_ERROR;
    lt_verbs_disconnect(link, 1);
    return LT_OK;
}

int lt_verbs_register(struct lt_endpoint *base, int on_gpu) {
    struct verbs_endpoint *endpoint = (struct verbs_endpoint *)base;
    endpoint->on_gpu = on_gpu;
    endpoint->data = pin(endpoint, base->data.base, base->data.bytes, ACCESS);
    return endpoint->data ? try_link(base) : lt_verbs_fail_locking(endpoint, "ibv_reg_mr");
}

int lt_verbs_register_dmabuf(struct lt_endpoint *base, void *function, int fd, bool direct) {
    enum { DATA_DIRECT = 1 }; /* MLX5DV_REG_DMABUF_ACCESS_DATA_DIRECT, of rdma-core 54 */
    struct verbs_endpoint *endpoint = (struct verbs_endpoint *)base;
    struct ibv_mr *(*plain)(struct ibv_pd *, uint64_t offset, size_t, uint64_t iova, int fd, int access) =
        function;
    struct ibv_mr *(*mlx5)(struct ibv_pd *, uint64_t, size_t, uint64_t, int, int, int mlx5_access) = function;
    uint64_t address = (uintptr_t)base->data.base;
    endpoint->on_gpu = 1;
    endpoint->data = direct ? mlx5(endpoint->domain, 0, base->data.bytes, address, fd, ACCESS, DATA_DIRECT)
                            : plain(endpoint->domain, 0, base->data.bytes, address, fd, ACCESS);
    return endpoint->data ? try_link(base) : lt_fail(base, "ibv_reg_dmabuf_mr: %s", strerror(errno));
}

void lt_verbs_close(struct lt_endpoint *base) {
    struct verbs_endpoint *endpoint = (struct verbs_endpoint *)base;
    struct ibv_mr *regions[] = {endpoint->data, endpoint->token};
    for (size_t i = 0; i < sizeof regions / sizeof *regions; i++)
        if (regions[i])
            endpoint->api.ibv_dereg_mr(regions[i]);
    free_pinned(endpoint, endpoint->spare);
    if (endpoint->domain)
        endpoint->api.ibv_dealloc_pd(endpoint->domain);
    if (endpoint->context)
        endpoint->api.ibv_close_device(endpoint->context);
    free(endpoint);
}

#endif

/* A stand-in for libibverbs.so.1 and libmlx5.so.1 that moves no data, and says what it is asked to do.
 * Its one adapter has Data Direct at the folder in VERBS_DOUBLE_DIRECT, and like an hns it grants less
 * inline data than it is asked for: none. */
#include <infiniband/verbs.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#undef ibv_query_port

#define NEW(type, ...) memcpy(malloc(sizeof(type)), &(type){__VA_ARGS__}, sizeof(type))
#define SUCCEED(name, ...)                                                                                   \
    int name(__VA_ARGS__) {                                                                                  \
        return 0;                                                                                            \
    }

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *request, struct ibv_send_wr **refused) {
    fprintf(stderr, "double: a send %s\n", request->send_flags & IBV_SEND_INLINE ? "inline" : "from memory");
    return EIO;
}

/* clang-format off */
static SUCCEED(post_recv, struct ibv_qp *qp, struct ibv_recv_wr *request, struct ibv_recv_wr **refused)
static SUCCEED(poll_cq, struct ibv_cq *cq, int count, struct ibv_wc *completions)
SUCCEED(ibv_close_device, struct ibv_context *context)
SUCCEED(ibv_dealloc_pd, struct ibv_pd *domain)
SUCCEED(ibv_dereg_mr, struct ibv_mr *region)
SUCCEED(ibv_destroy_cq, struct ibv_cq *cq)
SUCCEED(ibv_destroy_qp, struct ibv_qp *qp)
SUCCEED(ibv_query_gid, struct ibv_context *context, uint8_t port, int index, union ibv_gid *gid)

static struct ibv_device device = {.name = "mlx5_0", .transport_type = IBV_TRANSPORT_IB};
static struct ibv_context context = {.device = &device,
                                     .ops = {.post_send = post_send, .post_recv = post_recv, .poll_cq = poll_cq}};
/* clang-format on */

struct ibv_device **ibv_get_device_list(int *count) {
    static struct ibv_device *list[] = {&device, NULL};
    return list;
}

void ibv_free_device_list(struct ibv_device **list) {}

const char *ibv_wc_status_str(enum ibv_wc_status status) {
    return "";
}

struct ibv_context *ibv_open_device(struct ibv_device *which) {
    return &context;
}

int ibv_query_device(struct ibv_context *of, struct ibv_device_attr *limits) {
    *limits = (struct ibv_device_attr){.max_qp_rd_atom = 16, .max_qp_init_rd_atom = 16};
    return 0;
}

int ibv_query_port(struct ibv_context *of, uint8_t number, struct _compat_ibv_port_attr *port) {
    *(struct ibv_port_attr *)port =
        (struct ibv_port_attr){.state = IBV_PORT_ACTIVE, .active_mtu = IBV_MTU_4096, .max_msg_sz = 1 << 30};
    return 0;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *of) {
    return NEW(struct ibv_pd, .context = of);
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *domain, void *at, size_t bytes, uint64_t iova,
                                unsigned access) {
    return NEW(struct ibv_mr, .addr = at, .length = bytes);
}

struct ibv_cq *ibv_create_cq(struct ibv_context *of, int depth, void *own, struct ibv_comp_channel *channel,
                             int vector) {
    return NEW(struct ibv_cq, .context = of);
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *domain, struct ibv_qp_init_attr *wanted) {
    wanted->cap.max_inline_data = 0;
    return NEW(struct ibv_qp, .context = &context);
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *to, int fields) {
    if (fields & IBV_QP_PKEY_INDEX)
        fprintf(stderr, "double: partition %d\n", to->pkey_index);
    return 0;
}

int mlx5dv_get_data_direct_sysfs_path(struct ibv_context *of, char *folder, size_t bytes) {
    const char *direct = getenv("VERBS_DOUBLE_DIRECT");
    return direct ? (snprintf(folder, bytes, "%s", direct), 0) : ENODEV;
}

struct ibv_mr *mlx5dv_reg_dmabuf_mr(struct ibv_pd *domain, uint64_t offset, size_t bytes, uint64_t iova,
                                    int fd, int access, int mlx5_access) {
    fprintf(stderr, "double: a dma-buf with mapping %ld and access %d\n", (long)lseek(fd, 0, SEEK_CUR),
            mlx5_access);
    return NEW(struct ibv_mr, .addr = (void *)(uintptr_t)iova, .length = bytes);
}

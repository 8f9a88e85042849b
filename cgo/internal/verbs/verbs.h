/* What Go sees of mode ibverbs. It needs none of rdma-core's headers. */
#ifndef LINKTEST_VERBS_H
#define LINKTEST_VERBS_H

#include "dl.h"
#include "transport.h"

#include <stdbool.h>

/* How an endpoint makes its connections. */
struct lt_verbs_settings {
    int port, gid_index, pkey_index;
    int traffic_class, service_level;
    int mtu;           /* bytes; 0 for the port's */
    int ack_timeout;   /* 4.096 us times 2 to this power pass before a packet is sent again */
    int adaptive;      /* write data without an immediate word */
    int follows_label; /* the flow label fixes the UDP source port, and so the path */
};

enum {
    LT_VERBS_RETRIES = 7,       /* the most that an adapter can count */
    LT_VERBS_SHORTEST_ACK = 14, /* 67 ms, as in perftest; all attempts take 0.54 s */
};

/* The library's functions, for dl. */
LT_OPTIONAL const char *lt_verbs_functions(void);

/* Go cannot ask this itself: its reference to the address would not be weak. */
static inline int lt_verbs_built(void) {
    return lt_verbs_functions != NULL;
}

/* Returns an endpoint that calls them through a copy of the table, or NULL without memory. */
LT_OPTIONAL struct lt_endpoint *lt_verbs_new(const void *table);

/* Writes the names of the adapters that speak InfiniBand or RoCE, separated by blanks. */
LT_OPTIONAL int lt_verbs_list(struct lt_endpoint *, char *names, size_t bytes);

/* Opens an adapter, only to ask it. */
LT_OPTIONAL int lt_verbs_open_adapter(struct lt_endpoint *, const char *adapter);

/* Calls mlx5dv_get_data_direct_sysfs_path, which is given, on the open adapter. */
LT_OPTIONAL int lt_verbs_data_direct(struct lt_endpoint *, void *function, char *folder, size_t bytes);

/* Opens a port, and registers all memory but the data region. */
LT_OPTIONAL int lt_verbs_open(struct lt_endpoint *, const char *adapter, struct lt_verbs_settings);

/* Registers the data region by its address. */
LT_OPTIONAL int lt_verbs_register(struct lt_endpoint *, int on_gpu);

/* Registers it as a dma-buf, given ibv_reg_dmabuf_mr, which older libraries lack,
 * or for Data Direct mlx5dv_reg_dmabuf_mr. */
LT_OPTIONAL int lt_verbs_register_dmabuf(struct lt_endpoint *, void *function, int fd, bool direct);

LT_OPTIONAL void lt_verbs_close(struct lt_endpoint *);

#endif

/* What the C files of mode ofi share. */
#ifndef LINKTEST_OFI_LINK_H
#define LINKTEST_OFI_LINK_H

#if __has_include(<rdma/fabric.h>)
#pragma GCC diagnostic push /* a site's copy is not a system header, and its inline functions would warn */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#pragma GCC diagnostic ignored "-Wsign-compare"
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>
#pragma GCC diagnostic pop
#endif

#ifdef FI_MR_HMEM /* libfabric 1.9 or later */
#define LT_HAVE_OFI

#include "dl.h"
#include "queue.h"

#define FUNCTIONS(X) X(fi_version) X(fi_getinfo) X(fi_dupinfo) X(fi_freeinfo) X(fi_fabric) X(fi_strerror)

enum {
    PIECE_BYTES = 1 << 20, /* long enough for line rate, short enough to show a slow link's progress */
    NAME_BYTES = 512,
    QUEUE_ENTRIES = 4 * LT_MAX_WINDOW, /* of the completion queue */
};

struct operation {
    struct fi_context2 context; /* the provider's */
    struct direction *direction;
    int done, ends_message;
};

/* The messages of one direction, and the operations that move their pieces. */
struct direction {
    struct lt_queue queue;
    uint64_t started;   /* messages whose every piece is with the provider */
    uint64_t *complete; /* the link's counter */
    uint64_t tag;
    uint64_t issued, retired, depth; /* operations */
    struct operation operations[LT_MAX_WINDOW];
};

struct ofi_link {
    struct lt_link base;
    fi_addr_t peer;
    char peer_name[NAME_BYTES];
    int connected, failed;
    int owns_peer;         /* it put the peer into the address vector */
    struct ofi_link *next; /* that was made before it, and is held with it */
    size_t piece_bytes, inject_bytes;
    struct direction out, in;
};

struct ofi_endpoint {
    struct lt_endpoint base;
    struct {
        FUNCTIONS(LT_DL_FIELD)
    } api;
    struct fi_info *ways, *info;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    int gpu, opx_unit;

    /* These are replaced after a failed link. */
    struct fid_ep *ep;
    struct fid_av *av;
    struct fid_cq *cq;
    struct fid_mr *data, *token;
    void *data_descriptor, *token_descriptor;
    char name[NAME_BYTES];
    size_t name_bytes;

    uint32_t links; /* made so far */
    unsigned held;  /* of those that are not disconnected */
    int spoiled;    /* one of those that were held together has failed */
    struct ofi_link *latest;
};

extern const struct lt_ops lt_ofi_ops;

/* Make and close the parts that a failed link takes with it. */
int lt_ofi_raise(struct ofi_endpoint *);
void lt_ofi_lower(struct ofi_endpoint *);

/* Shuts down the TCP connections between the endpoint and the peers of its links. */
void lt_ofi_hang_up(const struct ofi_endpoint *);

/* Records the failure of a call, given its negative result. */
static inline int fail_call(struct ofi_endpoint *endpoint, const char *call, ssize_t result) {
    return lt_fail(&endpoint->base, "%s: %s", call, endpoint->api.fi_strerror((int)-result));
}

#endif
#endif

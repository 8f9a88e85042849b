/* Finding a provider, and opening one endpoint on it. */
#include "link.h"
#include "ofi.h"

#ifdef LT_HAVE_OFI

#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>

#define TRY(function, ...)                                                                                   \
    do {                                                                                                     \
        int result_ = function(__VA_ARGS__);                                                                 \
        if (result_)                                                                                         \
            return fail_call(endpoint, #function, result_);                                                  \
    } while (0)

#define CLOSE(object) ((object) ? fi_close(&(object)->fid) : 0, (object) = NULL)

const char *lt_ofi_functions(void) {
    return FUNCTIONS(LT_DL_NAME);
}

struct lt_endpoint *lt_ofi_new(const void *table) {
    struct ofi_endpoint *endpoint = calloc(1, sizeof *endpoint);
    if (!endpoint)
        return NULL;
    endpoint->base.ops = &lt_ofi_ops;
    memcpy(&endpoint->api, table, sizeof endpoint->api);
    return &endpoint->base;
}

uint32_t lt_ofi_version(struct lt_endpoint *base) {
    return ((struct ofi_endpoint *)base)->api.fi_version();
}

uint32_t lt_ofi_header_version(void) {
    return FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION);
}

int lt_ofi_find(struct lt_endpoint *base, const char *provider, int on_gpu) {
    struct ofi_endpoint *endpoint = (struct ofi_endpoint *)base;
    struct fi_info *hints = endpoint->api.fi_dupinfo(NULL);
    if (!hints)
        return lt_fail(base, "out of memory");
    hints->caps = FI_TAGGED | (on_gpu ? FI_HMEM : 0);
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_VIRT_ADDR | FI_MR_PROV_KEY |
                                  FI_MR_ENDPOINT | (on_gpu ? FI_MR_HMEM : 0);
    hints->fabric_attr->prov_name = *provider ? (char *)provider : NULL;

    /* The older of library and header decides what the structures hold. */
    uint32_t built = lt_ofi_header_version(), loaded = endpoint->api.fi_version();
    int result =
        endpoint->api.fi_getinfo(built < loaded ? built : loaded, NULL, NULL, 0, hints, &endpoint->ways);
    hints->fabric_attr->prov_name = NULL;
    endpoint->api.fi_freeinfo(hints);
    if (result && result != -FI_ENODATA)
        return fail_call(endpoint, "fi_getinfo", result);
    int count = 0;
    for (const struct fi_info *info = endpoint->ways; info; info = info->next)
        count++;
    return count;
}

static struct fi_info *way_at(struct lt_endpoint *base, int way) {
    struct fi_info *info = ((struct ofi_endpoint *)base)->ways;
    while (way--)
        info = info->next;
    return info;
}

struct lt_ofi_way lt_ofi_describe(struct lt_endpoint *base, int index) {
    const struct fi_info *info = way_at(base, index);
    struct lt_ofi_way way = {.provider = info->fabric_attr->prov_name, .domain = info->domain_attr->name};
    const struct sockaddr *source = info->src_addr;
    uint32_t format = info->addr_format;
    if (source && (format == FI_SOCKADDR || format == FI_SOCKADDR_IN || format == FI_SOCKADDR_IN6)) {
        if (source->sa_family == AF_INET) {
            way.ip = &((const struct sockaddr_in *)info->src_addr)->sin_addr;
            way.ip_bytes = sizeof(struct in_addr);
        } else if (source->sa_family == AF_INET6) {
            way.ip = &((const struct sockaddr_in6 *)info->src_addr)->sin6_addr;
            way.ip_bytes = sizeof(struct in6_addr);
        }
    }
    const struct fid_nic *nic = info->nic;
    if (nic && nic->device_attr)
        way.adapter = nic->device_attr->name;
    if (nic && nic->link_attr) {
        way.bits_per_second = nic->link_attr->speed;
        way.down = nic->link_attr->state == FI_LINK_DOWN;
    }
    if (nic && nic->bus_attr && nic->bus_attr->bus_type == FI_BUS_PCI) {
        struct fi_pci_attr pci = nic->bus_attr->attr.pci;
        snprintf(way.pci, sizeof way.pci, "%04x:%02x:%02x.%x", pci.domain_id, pci.bus_id, pci.device_id,
                 pci.function_id);
    }
    return way;
}

static int register_region(struct ofi_endpoint *endpoint, struct lt_region region, int gpu,
                           struct fid_mr **mr, void **descriptor) {
    int mode = endpoint->info->domain_attr->mr_mode;
    if (gpu < 0 && !(mode & FI_MR_LOCAL))
        return LT_OK;
    struct fi_mr_attr attributes = {.mr_iov = &(struct iovec){region.base, region.bytes},
                                    .iov_count = 1,
                                    .access = FI_SEND | FI_RECV,
                                    .requested_key = mr == &endpoint->data ? 1 : 2,
                                    .iface = gpu < 0 ? FI_HMEM_SYSTEM : FI_HMEM_CUDA,
                                    .device.cuda = gpu < 0 ? 0 : gpu};
    struct fid_mr *made;
    int result = fi_mr_regattr(endpoint->domain, &attributes, 0, &made);
    if (result)
        return lt_fail(&endpoint->base, "fi_mr_regattr of %zu KiB: %s; %s", region.bytes >> 10,
                       endpoint->api.fi_strerror(-result),
                       gpu < 0 ? "is the memlock limit (ulimit -l) too low?"
                               : "the provider cannot reach GPU memory, so leave out --use-gpu-memory");
    *mr = made;
    if (mode & FI_MR_ENDPOINT) {
        TRY(fi_mr_bind, made, &endpoint->ep->fid, 0);
        TRY(fi_mr_enable, made);
    }
    *descriptor = fi_mr_desc(made);
    return LT_OK;
}

/* The provider reads this each time that an endpoint is made, and another rail may have set it since. */
static void select_opx_unit(int unit) {
    char text[16];
    snprintf(text, sizeof text, "%d", unit);
    setenv("FI_OPX_HFI_SELECT", text, 1);
}

int lt_ofi_raise(struct ofi_endpoint *endpoint) {
    if (endpoint->opx_unit >= 0)
        select_opx_unit(endpoint->opx_unit);
    struct fi_cq_attr cq = {.size = QUEUE_ENTRIES, .format = FI_CQ_FORMAT_CONTEXT, .wait_obj = FI_WAIT_NONE};
    struct fi_av_attr av = {.type = endpoint->info->domain_attr->av_type};
    struct fid_cq *made_cq; /* a call that fails may leave a freed object behind */
    struct fid_av *made_av;
    struct fid_ep *made_ep;
    TRY(fi_cq_open, endpoint->domain, &cq, &made_cq, NULL);
    endpoint->cq = made_cq;
    TRY(fi_av_open, endpoint->domain, &av, &made_av, NULL);
    endpoint->av = made_av;
    TRY(fi_endpoint, endpoint->domain, endpoint->info, &made_ep, NULL);
    endpoint->ep = made_ep;
    TRY(fi_ep_bind, endpoint->ep, &endpoint->av->fid, 0);
    TRY(fi_ep_bind, endpoint->ep, &endpoint->cq->fid, FI_TRANSMIT | FI_RECV);
    TRY(fi_enable, endpoint->ep);
    endpoint->name_bytes = sizeof endpoint->name;
    TRY(fi_getname, &endpoint->ep->fid, endpoint->name, &endpoint->name_bytes);
    if (register_region(endpoint, endpoint->base.token, -1, &endpoint->token, &endpoint->token_descriptor))
        return LT_ERROR;
    return register_region(endpoint, endpoint->base.data, endpoint->gpu, &endpoint->data,
                           &endpoint->data_descriptor);
}

void lt_ofi_lower(struct ofi_endpoint *endpoint) {
    /* A region must outlive the operations that use it, unless it is bound to their endpoint. */
    if (endpoint->ep && !(endpoint->info->domain_attr->mr_mode & FI_MR_ENDPOINT))
        CLOSE(endpoint->ep);
    CLOSE(endpoint->data);
    CLOSE(endpoint->token);
    CLOSE(endpoint->ep);
    CLOSE(endpoint->av);
    CLOSE(endpoint->cq);
}

int lt_ofi_open(struct lt_endpoint *base, int way, int gpu, int opx_unit) {
    struct ofi_endpoint *endpoint = (struct ofi_endpoint *)base;
    struct fid_fabric *fabric;
    struct fid_domain *domain;
    endpoint->info = way_at(base, way);
    endpoint->gpu = gpu;
    endpoint->opx_unit = opx_unit;
    int result = endpoint->api.fi_fabric(endpoint->info->fabric_attr, &fabric, NULL);
    if (result)
        return fail_call(endpoint, "fi_fabric", result);
    endpoint->fabric = fabric;
    TRY(fi_domain, fabric, endpoint->info, &domain, NULL);
    endpoint->domain = domain;
    return lt_ofi_raise(endpoint);
}

void lt_ofi_address(struct lt_endpoint *base, char *text, size_t bytes) {
    struct ofi_endpoint *endpoint = (struct ofi_endpoint *)base;
    fi_av_straddr(endpoint->av, endpoint->name, text, &bytes);
}

void lt_ofi_close(struct lt_endpoint *base) {
    struct ofi_endpoint *endpoint = (struct ofi_endpoint *)base;
    lt_ofi_lower(endpoint);
    CLOSE(endpoint->domain);
    CLOSE(endpoint->fabric);
    if (endpoint->ways)
        endpoint->api.fi_freeinfo(endpoint->ways);
    free(endpoint);
}

#endif

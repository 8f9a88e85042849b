/* The sockets of libfabric's tcp provider, which has no call that ends a connection. */
#include "link.h"

#ifdef LT_HAVE_OFI

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* An endpoint's name is the address that it listens on. */
static int is_connection_of(const struct ofi_endpoint *endpoint, int descriptor) {
    struct sockaddr_storage own;
    struct sockaddr_storage peer;
    socklen_t own_bytes = sizeof own;
    socklen_t peer_bytes = sizeof peer;
    if (getsockname(descriptor, (struct sockaddr *)&own, &own_bytes) ||
        getpeername(descriptor, (struct sockaddr *)&peer, &peer_bytes))
        return 0;
    if (memcmp(&own, endpoint->name, own_bytes) == 0)
        return 1;
    for (const struct ofi_link *link = endpoint->latest; link; link = link->next)
        if (memcmp(&peer, link->peer_name, peer_bytes) == 0)
            return 1;
    return 0;
}

void lt_ofi_hang_up(const struct ofi_endpoint *endpoint) {
    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return;
    for (const struct dirent *entry; (entry = readdir(descriptors));) {
        char *end;
        int descriptor = (int)strtol(entry->d_name, &end, 10);
        if (!*end && is_connection_of(endpoint, descriptor))
            shutdown(descriptor, SHUT_RDWR);
    }
    closedir(descriptors);
}

#endif

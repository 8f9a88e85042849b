#define _GNU_SOURCE
#include "floor.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { TRIPS = 1000000 };

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

struct player {
    _Atomic int *ball;
    int turn, core;
};

static void *play(void *argument) {
    const struct player *player = argument;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(player->core, &only);
    pthread_setaffinity_np(pthread_self(), sizeof only, &only);
    for (int i = player->turn; i < 2 * TRIPS; i += 2) {
        while (atomic_load_explicit(player->ball, memory_order_acquire) != i)
            continue;
        atomic_store_explicit(player->ball, i + 1, memory_order_release);
    }
    return NULL;
}

double floor_hand_off(int first, int second) {
    alignas(128) _Atomic int ball[32] = {0};
    struct player players[2] = {{ball, 0, first}, {ball, 1, second}};
    pthread_t threads[2];
    double start = now();
    for (int i = 0; i < 2; i++)
        if (pthread_create(&threads[i], NULL, play, &players[i]))
            abort();
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    return (now() - start) / (2 * TRIPS);
}

static int repeats(size_t bytes) {
    return (int)((1 << 30) / (bytes + 20000));
}

double floor_memcpy(size_t bytes) {
    char *buffer = malloc(2 * bytes);
    if (!buffer)
        return -1;
    memset(buffer, 1, 2 * bytes);
    double start = now();
    for (int i = 0; i < repeats(bytes); i++) {
        memcpy(buffer + bytes, buffer, bytes);
        __asm__ volatile("" : : "r"(buffer) : "memory");
    }
    double seconds = (now() - start) / repeats(bytes);
    free(buffer);
    return seconds;
}

static void move(int from, int to, char *buffer, size_t bytes) {
    for (size_t sent = 0, received = 0; received < bytes;) {
        ssize_t n = sent < bytes ? send(from, buffer + sent, bytes - sent, MSG_DONTWAIT) : 0;
        sent += n > 0 ? (size_t)n : 0;
        n = recv(to, buffer + bytes + received, bytes - received, MSG_DONTWAIT);
        received += n > 0 ? (size_t)n : 0;
    }
}

double floor_system_calls(size_t bytes) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int on = 1, listener = socket(AF_INET, SOCK_STREAM, 0), a = socket(AF_INET, SOCK_STREAM, 0), b = -1;
    char *buffer = calloc(2, bytes);
    double seconds = -1;
    setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(a, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (buffer && !bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 1) &&
        !getsockname(listener, (struct sockaddr *)&address, &size) &&
        !connect(a, (struct sockaddr *)&address, size) && (b = accept(listener, NULL, NULL)) >= 0) {
        memset(buffer, 1, 2 * bytes);
        double start = now();
        for (int i = 0; i < repeats(bytes); i++)
            move(i % 2 ? a : b, i % 2 ? b : a, buffer, bytes);
        seconds = (now() - start) / repeats(bytes);
        close(b);
    }
    close(a);
    close(listener);
    free(buffer);
    return seconds;
}

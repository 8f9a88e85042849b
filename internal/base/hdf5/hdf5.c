#include "hdf5.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* H5E_error2_t */
struct error_entry {
    h5_id class_id, major, minor;
    unsigned line;
    const char *function, *file, *description;
};
typedef int (*error_visitor)(unsigned, const struct error_entry *, void *);

enum {
    DEFAULT = 0,
    READ_ONLY = 0,
    TRUNCATE = 2,
    SCALAR = 0,
    SELECT_SET = 0,
    UPWARD = 0,
    NULL_PADDED = 1,
    UTF8 = 1
};

#define FUNCTIONS(X)                                                                                         \
    X(int, H5open, (void))                                                                                   \
    X(int, H5dont_atexit, (void))                                                                            \
    X(int, H5get_libversion, (unsigned *, unsigned *, unsigned *))                                           \
    X(int, H5Eset_auto2, (h5_id, void *, void *))                                                            \
    X(int, H5Ewalk2, (h5_id, int, error_visitor, void *))                                                    \
    X(int, H5Idec_ref, (h5_id))                                                                              \
    X(h5_id, H5Fcreate, (const char *, unsigned, h5_id, h5_id))                                              \
    X(h5_id, H5Fopen, (const char *, unsigned, h5_id))                                                       \
    X(h5_id, H5Screate, (int))                                                                               \
    X(h5_id, H5Screate_simple, (int, const uint64_t *, const uint64_t *))                                    \
    X(int, H5Sget_simple_extent_ndims, (h5_id))                                                              \
    X(int, H5Sget_simple_extent_dims, (h5_id, uint64_t *, uint64_t *))                                       \
    X(int64_t, H5Sget_simple_extent_npoints, (h5_id))                                                        \
    X(int, H5Sselect_hyperslab,                                                                              \
      (h5_id, int, const uint64_t *, const uint64_t *, const uint64_t *, const uint64_t *))                  \
    X(h5_id, H5Tcopy, (h5_id))                                                                               \
    X(h5_id, H5Tenum_create, (h5_id))                                                                        \
    X(int, H5Tenum_insert, (h5_id, const char *, const void *))                                              \
    X(int, H5Tset_size, (h5_id, size_t))                                                                     \
    X(int, H5Tset_strpad, (h5_id, int))                                                                      \
    X(int, H5Tset_cset, (h5_id, int))                                                                        \
    X(h5_id, H5Acreate2, (h5_id, const char *, h5_id, h5_id, h5_id, h5_id))                                  \
    X(h5_id, H5Aopen, (h5_id, const char *, h5_id))                                                          \
    X(h5_id, H5Aget_space, (h5_id))                                                                          \
    X(int, H5Aread, (h5_id, h5_id, void *))                                                                  \
    X(int, H5Awrite, (h5_id, h5_id, const void *))                                                           \
    X(h5_id, H5Dcreate2, (h5_id, const char *, h5_id, h5_id, h5_id, h5_id, h5_id))                           \
    X(h5_id, H5Dopen2, (h5_id, const char *, h5_id))                                                         \
    X(h5_id, H5Dget_space, (h5_id))                                                                          \
    X(int, H5Dread, (h5_id, h5_id, h5_id, h5_id, h5_id, void *))                                             \
    X(int, H5Dwrite, (h5_id, h5_id, h5_id, h5_id, h5_id, const void *))

#define DECLARE(result, name, parameters) static result(*name) parameters;
FUNCTIONS(DECLARE)

static h5_id types[H5_NAME + 1];
static char message[512];

const char *h5_error(void) {
    return message;
}

static int complain(const char *what) {
    snprintf(message, sizeof message, "%s", what);
    return -1;
}

static int keep_innermost(unsigned depth, const struct error_entry *entry, void *unused) {
    (void)unused;
    if (depth == 0 && entry->description)
        complain(entry->description);
    return 0;
}

/* The library forgets an error at its next call. */
static h5_id checked(h5_id result) {
    if (result < 0) {
        complain("the HDF5 library gives no reason");
        H5Ewalk2(DEFAULT, UPWARD, keep_innermost, NULL);
    }
    return result;
}

static void release(h5_id id) {
    if (id >= 0)
        H5Idec_ref(id);
}

/* The types that h5py gives to NumPy's float32, int64, bool, str and S64. */
static int make_types(void *library) {
    const h5_id *f32 = dlsym(library, "H5T_NATIVE_FLOAT_g"), *i64 = dlsym(library, "H5T_NATIVE_INT64_g"),
                *i8 = dlsym(library, "H5T_NATIVE_INT8_g"), *text = dlsym(library, "H5T_C_S1_g");
    if (!f32 || !i64 || !i8 || !text)
        return complain("it lacks the predefined types");
    const int8_t no = 0, yes = 1;
    types[H5_FLOAT32] = *f32;
    types[H5_INT64] = *i64;
    types[H5_BOOL] = H5Tenum_create(*i8);
    types[H5_STRING] = H5Tcopy(*text);
    types[H5_NAME] = H5Tcopy(*text);
    if (H5Tenum_insert(types[H5_BOOL], "FALSE", &no) < 0 ||
        H5Tenum_insert(types[H5_BOOL], "TRUE", &yes) < 0 || H5Tset_size(types[H5_STRING], SIZE_MAX) < 0 ||
        H5Tset_cset(types[H5_STRING], UTF8) < 0 || H5Tset_size(types[H5_NAME], H5_NAME_BYTES) < 0 ||
        H5Tset_strpad(types[H5_NAME], NULL_PADDED) < 0)
        return (int)checked(-1);
    return 0;
}

int h5_load(const char *soname) {
    void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return complain(dlerror());
#define RESOLVE(result, name, parameters)                                                                    \
    if (!(*(void **)&name = dlsym(library, #name)))                                                          \
        return complain(dlerror());
    FUNCTIONS(RESOLVE)
    unsigned major, minor, patch;
    H5dont_atexit();
    if (H5open() < 0 || H5get_libversion(&major, &minor, &patch) < 0 || (major == 1 && minor < 10))
        return complain("it is older than HDF5 1.10");
    return make_types(library);
}

/* A thread-safe library keeps this setting for each thread, and Go calls from any. */
static void stay_quiet(void) {
    H5Eset_auto2(DEFAULT, NULL, NULL);
}

h5_id h5_open(const char *path, int create) {
    stay_quiet();
    return checked(create ? H5Fcreate(path, TRUNCATE, DEFAULT, DEFAULT) : H5Fopen(path, READ_ONLY, DEFAULT));
}

int h5_close(h5_id id) {
    stay_quiet();
    return (int)checked(H5Idec_ref(id));
}

int h5_set(h5_id file, const char *name, enum h5_type type, const void *value) {
    stay_quiet();
    h5_id space = H5Screate(SCALAR);
    h5_id attribute = checked(H5Acreate2(file, name, types[type], space, DEFAULT, DEFAULT));
    int status = attribute < 0 ? -1 : (int)checked(H5Awrite(attribute, types[type], value));
    release(attribute);
    release(space);
    return status;
}

int h5_get(h5_id file, const char *name, int64_t *value) {
    stay_quiet();
    h5_id attribute = checked(H5Aopen(file, name, DEFAULT));
    if (attribute < 0)
        return -1;
    h5_id space = H5Aget_space(attribute);
    int status = H5Sget_simple_extent_npoints(space) == 1
                     ? (int)checked(H5Aread(attribute, types[H5_INT64], value))
                     : complain("it is not a single value");
    release(space);
    release(attribute);
    return status;
}

h5_id h5_create_array(h5_id file, const char *name, enum h5_type type, int dims, const uint64_t *shape) {
    stay_quiet();
    h5_id space = H5Screate_simple(dims, shape, NULL);
    h5_id array = checked(H5Dcreate2(file, name, types[type], space, DEFAULT, DEFAULT, DEFAULT));
    release(space);
    return array;
}

h5_id h5_open_array(h5_id file, const char *name, int dims, uint64_t *shape) {
    stay_quiet();
    h5_id array = checked(H5Dopen2(file, name, DEFAULT));
    if (array < 0)
        return -1;
    h5_id space = H5Dget_space(array);
    if (H5Sget_simple_extent_ndims(space) != dims || H5Sget_simple_extent_dims(space, shape, NULL) < 0) {
        release(array);
        array = complain("it has the wrong number of dimensions");
    }
    release(space);
    return array;
}

int h5_move_rows(h5_id array, enum h5_type type, uint64_t first, uint64_t count, void *data, int write) {
    stay_quiet();
    uint64_t start[H5_MAX_DIMS] = {first}, shape[H5_MAX_DIMS];
    h5_id stored = H5Dget_space(array);
    int dims = H5Sget_simple_extent_dims(stored, shape, NULL);
    shape[0] = count;
    h5_id memory = H5Screate_simple(dims, shape, NULL);
    int status = H5Sselect_hyperslab(stored, SELECT_SET, start, NULL, shape, NULL);
    if (status >= 0)
        status = write ? H5Dwrite(array, types[type], memory, stored, DEFAULT, data)
                       : H5Dread(array, types[type], memory, stored, DEFAULT, data);
    checked(status);
    release(memory);
    release(stored);
    return status;
}

enum { REHEARSAL_SECONDS = 30, REHEARSAL_ROW = 1 << 22 };

static void read_first_row(h5_id file, const char *name, int dims) {
    uint64_t shape[H5_MAX_DIMS] = {1, 1, 1};
    h5_id array = h5_open_array(file, name, dims, shape);
    if (array < 0 || (double)shape[1] * (double)shape[2] > REHEARSAL_ROW)
        return;
    void *row = calloc(shape[1] * shape[2], H5_NAME_BYTES);
    h5_move_rows(array, H5_FLOAT32, 0, 1, row, 0);
    h5_move_rows(array, H5_INT64, 0, 1, row, 0);
    h5_move_rows(array, H5_NAME, 0, 1, row, 0);
    free(row);
}

static void give_up(int signal_number) {
    _exit(signal_number);
}

static _Noreturn void rehearse(const char *path, char *names) {
    const int fatal[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGALRM};
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        signal(fatal[i], give_up);
    close(STDERR_FILENO);
    alarm(REHEARSAL_SECONDS);
    h5_id file = h5_open(path, 0);
    for (char *name = strtok(names, " "); name && file >= 0; name = strtok(NULL, " ")) {
        int64_t value;
        h5_get(file, name, &value);
        for (int dims = 1; dims <= H5_MAX_DIMS; dims++)
            read_first_row(file, name, dims);
    }
    _exit(0);
}

int h5_rehearse(const char *path, char *names) {
    pid_t child = fork();
    if (child == 0)
        rehearse(path, names);
    int status = 0;
    while (child < 0 || waitpid(child, &status, 0) < 0)
        if (child < 0 || errno != EINTR)
            return complain(strerror(errno));
    return status == 0 ? 0 : complain("it is so damaged that the HDF5 library crashes or hangs on it");
}

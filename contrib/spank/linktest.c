/*
 * A SPANK plugin that gives sbatch and srun the option --linktest[=PROFILE]: a quick
 * check of the job's nodes, as the job's user, before the job's own program starts.
 *
 * No hook returns an error. Slurm drains the node for one in some hooks, and ignores
 * it from an "optional" plugin. A job is failed by ending its tasks before they exec.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

SPANK_PLUGIN(linktest, 1)

extern char **environ;

/* How srun tells its tasks to end, and with what status. SLURM_* survives --export=NONE. */
#define FAILED "SLURM_LINKTEST_FAILED"
/* Where Slurm keeps the option, so that every later srun of the job would inherit it. */
#define OPTION "_SLURM_SPANK_OPTION_linktest_linktest"

/* Exit statuses: linktest's, and that of timeout(1). */
enum { HEALTHY = 0, CANNOT_RUN = 1, FAULTY = 3, NO_ANSWER = 4, TIMED_OUT = 124 };

/* At least as many as the check's command line has, besides the flags of plugstack.conf. */
enum { OWN_WORDS = 20 };

static bool wanted;
static char *user_profile;

static int take_option(int value, const char *argument, int remote) {
    (void)value, (void)remote;
    wanted = true;
    free(user_profile);
    /* Slurm hands on a missing argument as "(null)". */
    user_profile = argument && *argument && strcmp(argument, "(null)") ? strdup(argument) : NULL;
    return 0;
}

/* Returns the value of key, which ends in '=', among plugstack.conf's arguments or in an environment. */
static char *lookup(int count, char **words, const char *key, char *otherwise) {
    for (int i = 0; i != count && words[i]; i++)
        if (!strncmp(words[i], key, strlen(key)))
            return words[i] + strlen(key);
    return otherwise;
}

/* Runs a command with its output on stderr, and returns its exit status. */
static int run(char **argv, char **env) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none;
    pid_t pid;
    int status;

    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawn(&pid, argv[0], &files, &attributes, argv, env);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    if (error)
        return CANNOT_RUN;
    while (waitpid(pid, &status, 0) < 0)
        if (errno != EINTR)
            return CANNOT_RUN;
    return WIFEXITED(status) ? WEXITSTATUS(status) : CANNOT_RUN;
}

/* Writes the flag that keeps a result in the folder. Returns false if there is none that the user can write
 * to. */
static bool name_result(char *flag, size_t size, const char *folder) {
    if (!folder)
        return false;
    /* linktest would take a per cent sign for a pattern. */
    if (strchr(folder, '%') || access(folder, W_OK | X_OK)) {
        fprintf(stderr, "linktest: warning: cannot write to %s, so the check keeps no result\n", folder);
        return false;
    }
    snprintf(flag, size, "--output=%s/linktest-%%j-%%F-%%H%%M%%S.sion", folder);
    return true;
}

static int attach(uint32_t job, bool requeue, int ac, char **av, char **env) {
    char id[16], output[2 * PATH_MAX], *argv[ac + OWN_WORDS];
    int n = 0;

    snprintf(id, sizeof id, "%u", job);
    argv[n++] = "/usr/bin/timeout";
    argv[n++] = "--foreground";
    argv[n++] = "--kill-after=10";
    argv[n++] = lookup(ac, av, "timeout=", "120");
    argv[n++] = lookup(ac, av, "program=", "linktest");
    argv[n++] = "attach";
    argv[n++] = "--quick";
    if (name_result(output, sizeof output, lookup(ac, av, "results=", NULL))) {
        argv[n++] = output;
        argv[n++] = "--no-sion-file=false";
        argv[n++] = "--no-report";
    } else {
        argv[n++] = "--no-sion-file";
    }
    if (requeue)
        argv[n++] = "--requeue";
    for (int i = 0; i < ac; i++)
        if (!strncmp(av[i], "--", 2))
            argv[n++] = av[i];
    argv[n++] = "--check";
    argv[n++] = "--drain=false";
    argv[n++] = "--";
    argv[n++] = id;
    argv[n++] = user_profile ? user_profile : lookup(ac, av, "profile=", NULL);
    argv[n] = NULL;
    return run(argv, env);
}

/* Returns the status with which the job is to fail, or 0 to let it start. */
static int check(spank_t spank, bool batch, int ac, char **av, char **env) {
    uint32_t job = 0, nodes = 0;

    spank_get_item(spank, S_JOB_ID, &job);
    spank_get_item(spank, S_JOB_NNODES, &nodes);
    if (nodes < 2 && !strcmp(lookup(-1, env, "SLURM_JOB_NUM_NODES=", "1"), "1") &&
        !lookup(-1, env, "SLURM_HET_SIZE=", NULL)) {
        fputs("linktest: the job has one node, so there is no link to check\n", stderr);
        return 0;
    }
    const char *on_failure = lookup(ac, av, "on_failure=", "fail");
    int status = attach(job, batch && !strcmp(on_failure, "requeue"), ac, av, env);
    if (status == HEALTHY)
        return 0;
    bool unsure = status == NO_ANSWER || status == TIMED_OUT;
    bool go_on = unsure || !strcmp(on_failure, "warn");
    fprintf(stderr, "linktest: the check %s; %s\n",
            status == FAULTY ? "found a fault"
            : unsure         ? "had no answer"
                             : "could not run",
            go_on ? "the job starts all the same" : "the job does not start");
    return go_on ? 0 : status;
}

int slurm_spank_init(spank_t spank, int ac, char **av) {
    static struct spank_option option = {
        .name = "linktest",
        .arginfo = "PROFILE",
        .usage = "check the links between the job's nodes before it starts",
        .has_arg = 2,
        .cb = take_option,
    };
    (void)ac, (void)av;
    spank_option_register(spank, &option);
    return 0;
}

/* In srun, as the user, once the nodes are allocated. */
int slurm_spank_local_user_init(spank_t spank, int ac, char **av) {
    char text[16];
    uint32_t job;

    int status = wanted ? check(spank, false, ac, av, environ) : 0;
    if (!status)
        return 0;
    /* By now the environment can be changed for only one component of a heterogeneous step. */
    if (getenv("SLURM_HET_SIZE") && !spank_get_item(spank, S_JOB_ID, &job)) {
        snprintf(text, sizeof text, "%u", job);
        run((char *[]){"/usr/bin/env", "scancel", lookup(-1, environ, "SLURM_JOB_ID_HET_GROUP_0=", text),
                       NULL},
            environ);
        _exit(status);
    }
    snprintf(text, sizeof text, "%d", status);
    setenv(FAILED, text, 1);
    return 0;
}

/* On a node, in each task's own process, after root is given up and just before exec. */
int slurm_spank_task_init(spank_t spank, int ac, char **av) {
    char text[PATH_MAX], **env;
    uint32_t step;
    uid_t user;
    sigset_t term, before;

    if (spank_getenv(spank, FAILED, text, sizeof text) == ESPANK_SUCCESS)
        _exit(atoi(text));
    /* Under sbatch --export=NONE, Slurm brings the option this far and does not announce it. */
    if (spank_getenv(spank, "SLURM_SPANK_" OPTION, text, sizeof text) == ESPANK_SUCCESS)
        take_option(0, text, 1);
    if (!wanted)
        return 0;
    spank_unsetenv(spank, OPTION);
    spank_unsetenv(spank, "SLURM_SPANK_" OPTION);
    if (spank_get_item(spank, S_JOB_STEPID, &step) || step != SLURM_BATCH_SCRIPT)
        return 0;
    /* The environment and the profile are the user's, so they must never be run with more privilege. */
    if (spank_get_item(spank, S_JOB_UID, &user) || getuid() != user || geteuid() != user ||
        spank_get_item(spank, S_JOB_ENV, &env))
        _exit(CANNOT_RUN);
    /* A requeue sends SIGTERM, and if this process ended, Slurm would kill the check before it has excluded
     * nodes. */
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    sigprocmask(SIG_BLOCK, &term, &before);
    int status = check(spank, true, ac, av, env);
    if (status)
        _exit(status);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return 0;
}

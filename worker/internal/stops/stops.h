/* Starts counting SIGCONT. */
void stops_watch(void);
unsigned stops_count(void);

// How many work-items have entered a kernel. The host can look it up by name.
[[gnu::visibility("protected")]] unsigned long long entries;

// passes/count_entries.py adds the calls.
void count_entry(void) { __atomic_fetch_add(&entries, 1, __ATOMIC_RELAXED); }

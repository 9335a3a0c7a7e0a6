// The kernel's side of the emulator: the mailbox, the body of a fiber, and the hooks that g++'s
// sanitisers call. The structures mirror `mailbox.rs`, which explains their fields.

typedef unsigned long size_t;
struct uint3 { unsigned x, y, z; };

// The linker's marks. `__shared__` variables are all that a module has in `.bss`.
extern "C" __attribute__((visibility("hidden"))) char __ehdr_start[], __bss_start[], _end[];

#define EMULATOR_UNCHECKED \
    __attribute__((no_sanitize("kernel-address", "undefined", "bounds-strict")))

namespace emulator {

enum Kind : unsigned {
    Exit, Read, Write, Barrier, Vote, Shuffle, Misaligned, BadIndex, BadArithmetic, Trap
};

struct Request { Kind kind; unsigned line, mask, operand; size_t value; };
struct Window { size_t start, bytes; };

struct Mailbox {
    uint3 thread, block, block_size, grid_size;
    size_t lane;
    void** arguments;
    void (*switch_stacks)(size_t* save, size_t resume);
    size_t fiber, scheduler;
    Request request;
    size_t reply;
    Window windows[16];
};

struct Description {
    void (*entry)();
    size_t max_threads, parameter_count;
    const size_t* parameter_sizes;
    Mailbox* mailbox;
    char *module_start, *shared_start, *shared_end;
};

__attribute__((section(".data"))) Mailbox mailbox;

// Hands control to the scheduler, and returns its reply.
EMULATOR_UNCHECKED __attribute__((noinline))
size_t ask(Kind kind, unsigned line, unsigned mask = 0, unsigned operand = 0, size_t value = 0) {
    mailbox.request = {kind, line, mask, operand, value};
    mailbox.switch_stacks(&mailbox.fiber, mailbox.scheduler);
    return mailbox.reply;
}

EMULATOR_UNCHECKED __attribute__((noinline)) void check(size_t address, size_t bytes, Kind kind) {
    for (const Window& window : mailbox.windows) {
        size_t offset = address - window.start;
        if (offset < window.bytes && bytes <= window.bytes - offset) return;
    }
    ask(kind, 0, 0, bytes, address);
}

template <size_t... I> struct Indices {};

// Deduces a kernel's parameters from its type.
template <auto kernel> struct Signature;
template <class... P, void (*kernel)(P...)> struct Signature<kernel> {
    static_assert((sizeof(P) + ... + 0) <= 4096, "a kernel's parameters may take up 4096 bytes");
    static constexpr size_t count = sizeof...(P);
    static constexpr size_t sizes[] = {sizeof(P)..., 0};

    template <size_t... I> EMULATOR_UNCHECKED static void run(Indices<I...>) {
        for (;; ask(Exit, 0)) kernel(*static_cast<P*>(mailbox.arguments[I])...);
    }
    static void entry() { run(Indices<__integer_pack(sizeof...(P))...>{}); }
};

template <auto kernel> constexpr Description describe(size_t max_threads, size_t = 0, size_t = 0) {
    using S = Signature<kernel>;
    return {S::entry, max_threads, S::count, S::sizes, &mailbox, __ehdr_start, __bss_start, _end};
}

// What each sanitiser's report starts with.
struct Location { const char* file; unsigned line; };

}  // namespace emulator

#define EMULATOR_EXPORT(name, ...)                                                    \
    extern "C" __attribute__((visibility("default"))) constexpr emulator::Description \
        emulator_kernel_##name = emulator::describe<name>(__VA_ARGS__);

#define EMULATOR_HOOK extern "C" EMULATOR_UNCHECKED void

#define EMULATOR_ACCESS(suffix, bytes, ...)                                 \
    EMULATOR_HOOK __asan_load##suffix##_noabort(void* at, ##__VA_ARGS__) {  \
        emulator::check(size_t(at), bytes, emulator::Read);                 \
    }                                                                       \
    EMULATOR_HOOK __asan_store##suffix##_noabort(void* at, ##__VA_ARGS__) { \
        emulator::check(size_t(at), bytes, emulator::Write);                \
    }
EMULATOR_ACCESS(1, 1)
EMULATOR_ACCESS(2, 2)
EMULATOR_ACCESS(4, 4)
EMULATOR_ACCESS(8, 8)
EMULATOR_ACCESS(16, 16)
EMULATOR_ACCESS(N, bytes, long bytes)
EMULATOR_HOOK __asan_handle_no_return() {}

#define EMULATOR_FAULT(name, kind)                                                     \
    EMULATOR_HOOK __ubsan_handle_##name##_abort(void* report) {                        \
        emulator::ask(emulator::kind, static_cast<emulator::Location*>(report)->line); \
    }
// One hook serves all of arithmetic, as each function adds to the time of every compilation.
#define EMULATOR_ALIAS(name)                           \
    EMULATOR_HOOK __ubsan_handle_##name##_abort(void*) \
        __attribute__((alias("__ubsan_handle_add_overflow_abort")));
EMULATOR_FAULT(type_mismatch_v1, Misaligned)
EMULATOR_FAULT(out_of_bounds, BadIndex)
EMULATOR_FAULT(add_overflow, BadArithmetic)
EMULATOR_ALIAS(sub_overflow)
EMULATOR_ALIAS(mul_overflow)
EMULATOR_ALIAS(negate_overflow)
EMULATOR_ALIAS(divrem_overflow)
EMULATOR_ALIAS(shift_out_of_bounds)

// What every kernel needs: short integer names, the marks of a declaration, assertions, unaligned access and
// a barrier.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

// A function that TypeScript calls, through a wrapper that is generated from its declaration. It takes
// unsigned numbers, structs of u32 fields by const reference, and buffers. See docs/internals/kernels.md.
#define KERNEL extern "C" __attribute__((visibility("default")))

// Each buffer has one of these marks. `count` is in elements of the pointer's type, or ANY if the data
// decides it. The wrapper refuses a shorter buffer, and wipes its copies after the call.
#define IN(count)       // The caller's data. Without `const`, the kernel may overwrite its copy.
#define OUT(count)      // Zero at first, unless it is a region.
#define INOUT(count)    // Changed in place.
#define SCRATCH(count)  // Zero at first. The caller never sees it.

// These may stand before a mark.
#define SECRET    // No array that held this may outlast the run unwiped.
#define OPTIONAL  // Null if the caller leaves it out.

// What a kernel returns if it can fail: `Status::ok`, or `failed` with an index or a reason.
enum class [[nodiscard]] Status : u32 { ok };
constexpr Status failed(u32 detail = 0) { return static_cast<Status>(detail + 1); }

// A size divides by these alone, since `/` means something else in TypeScript.
constexpr u32 floor_div(u32 a, u32 b) { return a / b; }
constexpr u32 ceil_div(u32 a, u32 b) { return a / b + (a % b != 0); }

// A precondition or a bound. Only the checked build, which tests use, evaluates it.
#ifdef CHECKED
extern "C" [[noreturn, clang::import_name("assertion_failed")]] void assertion_failed(const char*, u32);
#define ASSERT_TEXT(condition) "Assertion failed in " __FILE_NAME__ ": " #condition
#define ASSERT(condition) \
  ((condition) ? void() : assertion_failed(ASSERT_TEXT(condition), sizeof(ASSERT_TEXT(condition)) - 1))
#else
#define ASSERT(condition) (false ? void(condition) : void())
#endif

template <typename T>
inline T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <typename T>
inline void store(void* to, const T& value) {
  std::memcpy(to, &value, sizeof(T));
}

// Hides a value from the optimiser, which could otherwise turn a secret mask into a branch.
template <typename T>
inline T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

//! The packages, one for each test. What the cache may refuse to store has a package of its own, so
//! that it hides nothing else.

mod amdgpu;
#[cfg(feature = "cmake")]
mod cmake;
mod cuda;

/// Asks for headers that do not exist, in each way, and includes none. `ASKED` counts them.
const ASKS_FOR_HEADERS: &str = r#"
#define NAME <by_macro.h>
#define HAS(name) __has_include(name)
#define QUOTE(name) #name
#define HEADER(stem) QUOTE(stem.h)
enum { ASKED = 0
#if __has_include("in_quotes.h")
    + 1
#endif
#if __has_include ( <sub/in_brackets.h> )
    + 1
#endif
#if __has_include(NAME)
    + 1
#endif
#if HAS("through_macro.h")
    + 1
#endif
#if __has_include(HEADER(joined)) // joined.h
    + 1
#endif
#if __has_include_next(<further.h>)
    + 1
#endif
#if __has_\
include("../climbing.h")
    + 1
#endif
};
"#;

/// Makes `link/second/libthird.a`, which defines `third`.
const MAKES_AN_ARCHIVE: &str = r#"
echo 'const char third[] = "12345";' | cc -x c -c -fPIC -o third.o -
ar rc link/second/libthird.a third.o
rm third.o
"#;

//! Which functions of the C library have a model.

use surely_ir::float::Format::{self, Double, Single};
use surely_machine::Stop;
use surely_model::ReasonKind;

use super::calendar::{self, Converter};
use super::environment::locale::{COLLATE, MESSAGES, MONETARY, Reader, TIME};
use super::environment::{EnvironmentFunction, locale};
use super::heap::Allocator;
use super::parse::Standard::{C23, C99};
use super::parse::has_site_in_parser;
use super::parse::{
    Extra, Parser, RealParser, Scanner, Size, Standard, Text, Variadic, parse_number, parse_real,
    stand_in_for_scanf,
};
use super::print::{self, Printed, Printer};
use super::string::{StringCall, StringFunction, Unit, string_function};
use super::sync::{self, Limit, Synchroniser};
use super::temporary::{Temporary, make_temporary};
use super::{Libc, processor, stream, uniform};
use crate::cpu;
use crate::guest::stack::check_context_stack;
use crate::guest::{Guest, Handled};
use crate::kernel::Kernel;
use crate::kernel::fs::{Lister, note_lister};

#[derive(Clone, Copy)]
pub(crate) enum Model {
    /// It finishes the call, or passes the hook so that the real code runs.
    Instead(fn(&mut Guest) -> Result<(), Stop>),
    /// It looks at the call, and then the real code runs.
    Before(fn(&mut Guest, &mut Libc) -> Result<(), Stop>),
    Allocator(Allocator),
    String(StringCall),
    Number(Parser),
    Real(RealParser),
    Scanf(Scanner),
    Environment(EnvironmentFunction),
    LocaleReader(Reader),
    Temporary(Temporary),
    Lister(Lister),
    StreamFill,
    Calendar(Converter),
    Print(Printer),
    /// Only where there is a scheduler.
    Sync(Synchroniser),
    /// Like `Instead`, for one that is about the standard streams.
    Output(fn(&mut Guest, &mut Kernel) -> Result<(), Stop>),
}

/// At the first instruction of the function that has this row of [`MODELS`].
pub fn stand_in(guest: &mut Guest, kernel: &mut Kernel, libc: &mut Libc, row: usize) -> Handled {
    match MODELS[row].1 {
        Model::Instead(model) => model(guest),
        Model::Before(look) => look(guest, libc).map(|()| guest.machine.pass_hook()),
        Model::Allocator(function) => libc.heap.stand_in(guest, function),
        Model::String(call) if call.function == StringFunction::Strlen && !call.is_wide() => {
            string_function(guest, libc, call).or_else(|stop| libc.environment.measure_tail(guest, stop))
        }
        Model::String(call) => string_function(guest, libc, call),
        Model::Number(_) | Model::Real(_) | Model::Scanf(_) if has_site_in_parser(guest) => {
            guest.machine.pass_hook();
            Ok(())
        }
        Model::Number(parser) if libc.environment.parse_value(guest, parser)? => Ok(()),
        Model::Number(parser) => parse_number(guest, libc, parser),
        Model::Real(parser) => parse_real(guest, libc, parser),
        Model::Scanf(scanner) => stand_in_for_scanf(guest, libc, scanner),
        Model::Environment(function) => libc.environment.stand_in(guest, function),
        Model::LocaleReader(reader) => locale::before_reader(guest, &mut libc.environment, reader),
        Model::Temporary(function) => return make_temporary(guest, kernel, function),
        Model::Calendar(converter) => calendar::convert(guest, converter),
        Model::Print(printer) => print::print(guest, kernel, printer),
        Model::Sync(function) => sync::stand_in(guest, kernel, function),
        Model::Output(model) => model(guest, kernel),
        Model::Lister(lister) => note_lister(guest, kernel, lister).map(|()| guest.machine.pass_hook()),
        Model::StreamFill => stream::before_fill(guest, kernel).map(|()| guest.machine.pass_hook()),
    }?;
    Ok(None)
}

/// What `-pg` calls, by a convention that keeps the caller's arguments.
const PROFILER: Model = Model::Instead(|_| Err(ReasonKind::Profiler.into()));

const SIGNED: Parser = Parser { size: Size::Long, is_signed: true, standard: C99, extra: Extra::Absent };
const UNSIGNED: Parser = Parser { is_signed: false, ..SIGNED };
const LONG_SIGNED: Parser = Parser { size: Size::LongLong, ..SIGNED };
const LONG_UNSIGNED: Parser = Parser { size: Size::LongLong, ..UNSIGNED };

const fn number(parser: Parser, standard: Standard, extra: Extra) -> Model {
    Model::Number(Parser { standard, extra, ..parser })
}

const fn real(format: Format, extra: Extra) -> Model {
    Model::Real(RealParser { format, extra })
}

const fn scanf(text: Text, standard: Standard, targets: Variadic) -> Model {
    Model::Scanf(Scanner { text, standard, targets })
}

const fn calendar(is_local: bool, is_wide: bool) -> Model {
    Model::Calendar(Converter { is_local, is_wide })
}

const fn printf(stream: Option<usize>, format: usize, arguments: Variadic) -> Model {
    Model::Print(Printer { stream, text: Printed::Format(format, arguments) })
}

const fn condition(limit: Limit) -> Model {
    Model::Sync(Synchroniser::Wait(limit))
}

const fn bytes(function: StringFunction) -> Model {
    Model::String(StringCall { function, unit: Unit::Byte, is_checked: false })
}

const fn wide(function: StringFunction) -> Model {
    Model::String(StringCall { function, unit: Unit::Wide, is_checked: false })
}

const fn checked(function: StringFunction, unit: Unit) -> Model {
    Model::String(StringCall { function, unit, is_checked: true })
}

/// Each model, by the names of its functions, with spaces between them.
pub const MODELS: &[(&str, Model)] = &[
    ("setlocale", Model::Before(|guest, libc| locale::before_setlocale(guest, &mut libc.environment))),
    ("newlocale", Model::Before(|guest, libc| locale::before_newlocale(guest, &mut libc.environment))),
    ("nl_langinfo", Model::LocaleReader(Reader::OfItem)),
    ("strftime wcsftime strptime", Model::LocaleReader(Reader::Of(TIME))),
    ("strcoll strxfrm wcscoll wcsxfrm fnmatch regcomp", Model::LocaleReader(Reader::Of(COLLATE))),
    ("re_compile_pattern", Model::LocaleReader(Reader::Of(COLLATE))),
    ("localeconv", Model::LocaleReader(Reader::Of(MONETARY))),
    ("dcgettext dcngettext rpmatch", Model::LocaleReader(Reader::Of(MESSAGES))),
    ("localtime localtime_r", calendar(true, false)),
    ("gmtime gmtime_r", calendar(false, false)),
    ("__localtime64 __localtime64_r", calendar(true, true)),
    ("__gmtime64 __gmtime64_r", calendar(false, true)),
    ("printf", printf(None, 0, Variadic::Arguments)),
    ("__printf_chk", printf(None, 1, Variadic::Arguments)),
    ("vprintf", printf(None, 0, Variadic::List)),
    ("__vprintf_chk", printf(None, 1, Variadic::List)),
    ("fprintf", printf(Some(0), 1, Variadic::Arguments)),
    ("__fprintf_chk", printf(Some(0), 2, Variadic::Arguments)),
    ("vfprintf", printf(Some(0), 1, Variadic::List)),
    ("__vfprintf_chk", printf(Some(0), 2, Variadic::List)),
    ("puts", Model::Print(Printer { stream: None, text: Printed::String })),
    ("fputs fputs_unlocked", Model::Print(Printer { stream: Some(1), text: Printed::String })),
    ("fwrite fwrite_unlocked", Model::Print(Printer { stream: Some(3), text: Printed::Bytes })),
    ("__fpending", Model::Output(print::count_pending)),
    ("register_printf_specifier register_printf_function", Model::Output(print::note_conversion)),
    ("register_printf_modifier", Model::Output(print::note_conversion)),
    ("pthread_mutex_lock", Model::Sync(Synchroniser::Lock)),
    ("pthread_mutex_trylock", Model::Sync(Synchroniser::TryLock)),
    ("pthread_mutex_unlock", Model::Sync(Synchroniser::Unlock)),
    ("__lll_lock_wait_private", Model::Sync(Synchroniser::Contended)),
    ("pthread_cond_wait", condition(Limit::None)),
    ("pthread_cond_timedwait", condition(Limit::Time { is_wide: false })),
    ("__pthread_cond_timedwait64 __pthread_cond_timedwait_time64", condition(Limit::Time { is_wide: true })),
    ("pthread_cond_clockwait", condition(Limit::Clock { is_wide: false })),
    ("__pthread_cond_clockwait64", condition(Limit::Clock { is_wide: true })),
    ("pthread_cond_signal cnd_signal", Model::Sync(Synchroniser::Signal)),
    ("pthread_cond_broadcast cnd_broadcast", Model::Sync(Synchroniser::Broadcast)),
    ("pthread_exit", Model::Sync(Synchroniser::Exit)),
    ("pthread_join", Model::Sync(Synchroniser::Join)),
    ("pthread_cancel", Model::Sync(Synchroniser::Cancel)),
    ("arc4random_uniform", Model::Instead(uniform::uniform_number)),
    ("sched_getcpu", Model::Instead(processor::sched_getcpu)),
    ("getauxval", Model::Before(|guest, _| cpu::check_auxiliary(guest))),
    ("makecontext", Model::Before(|guest, _| check_context_stack(guest))),
    ("mcount __fentry__ __gnu_mcount_nc", PROFILER),
    ("getenv secure_getenv", Model::Environment(EnvironmentFunction::Get)),
    ("setenv", Model::Environment(EnvironmentFunction::Set)),
    ("unsetenv", Model::Environment(EnvironmentFunction::Unset)),
    ("putenv", Model::Environment(EnvironmentFunction::Put)),
    ("clearenv", Model::Environment(EnvironmentFunction::Clear)),
    ("_IO_file_read", Model::StreamFill),
    ("_IO_file_sync", Model::Before(|guest, _| stream::before_sync(guest))),
    ("scandir scandir64", Model::Lister(Lister::Scandir)),
    ("glob glob64", Model::Lister(Lister::Glob)),
    ("mkstemp mkstemp64", Model::Temporary(Temporary::PLAIN)),
    ("mkostemp mkostemp64", Model::Temporary(Temporary::FLAGGED)),
    ("mkstemps mkstemps64", Model::Temporary(Temporary::SUFFIXED)),
    ("mkostemps mkostemps64", Model::Temporary(Temporary::SUFFIXED_AND_FLAGGED)),
    ("mkdtemp", Model::Temporary(Temporary::Folder)),
    ("malloc", Model::Allocator(Allocator::Malloc)),
    ("calloc", Model::Allocator(Allocator::Calloc)),
    ("realloc", Model::Allocator(Allocator::Realloc)),
    ("free", Model::Allocator(Allocator::Free)),
    ("memalign aligned_alloc", Model::Allocator(Allocator::Memalign)),
    ("posix_memalign", Model::Allocator(Allocator::PosixMemalign)),
    ("valloc", Model::Allocator(Allocator::Valloc)),
    ("pvalloc", Model::Allocator(Allocator::Pvalloc)),
    ("mallopt", Model::Allocator(Allocator::Mallopt)),
    ("malloc_trim", Model::Allocator(Allocator::Trim)),
    ("brk sbrk", Model::Allocator(Allocator::Break)),
    ("malloc_usable_size mallinfo mallinfo2 malloc_info", Model::Allocator(Allocator::Unsupported)),
    ("malloc_stats", Model::Allocator(Allocator::Unsupported)),
    ("strtol", number(SIGNED, C99, Extra::Absent)),
    ("strtol_l", number(SIGNED, C99, Extra::Locale)),
    ("__strtol_internal", number(SIGNED, C99, Extra::Grouping)),
    ("__isoc23_strtol", number(SIGNED, C23, Extra::Absent)),
    ("__isoc23_strtol_l", number(SIGNED, C23, Extra::Locale)),
    ("strtoul", number(UNSIGNED, C99, Extra::Absent)),
    ("strtoul_l", number(UNSIGNED, C99, Extra::Locale)),
    ("__strtoul_internal", number(UNSIGNED, C99, Extra::Grouping)),
    ("__isoc23_strtoul", number(UNSIGNED, C23, Extra::Absent)),
    ("__isoc23_strtoul_l", number(UNSIGNED, C23, Extra::Locale)),
    ("strtoll", number(LONG_SIGNED, C99, Extra::Absent)),
    ("strtoll_l", number(LONG_SIGNED, C99, Extra::Locale)),
    ("__strtoll_internal", number(LONG_SIGNED, C99, Extra::Grouping)),
    ("__isoc23_strtoll", number(LONG_SIGNED, C23, Extra::Absent)),
    ("__isoc23_strtoll_l", number(LONG_SIGNED, C23, Extra::Locale)),
    ("strtoull", number(LONG_UNSIGNED, C99, Extra::Absent)),
    ("strtoull_l", number(LONG_UNSIGNED, C99, Extra::Locale)),
    ("__strtoull_internal", number(LONG_UNSIGNED, C99, Extra::Grouping)),
    ("__isoc23_strtoull", number(LONG_UNSIGNED, C23, Extra::Absent)),
    ("__isoc23_strtoull_l", number(LONG_UNSIGNED, C23, Extra::Locale)),
    ("strtod", real(Double, Extra::Absent)),
    ("strtod_l", real(Double, Extra::Locale)),
    ("__strtod_internal", real(Double, Extra::Grouping)),
    ("strtof", real(Single, Extra::Absent)),
    ("strtof_l", real(Single, Extra::Locale)),
    ("__strtof_internal", real(Single, Extra::Grouping)),
    ("scanf __isoc99_scanf", scanf(Text::StandardInput, C99, Variadic::Arguments)),
    ("__isoc23_scanf", scanf(Text::StandardInput, C23, Variadic::Arguments)),
    ("vscanf __isoc99_vscanf", scanf(Text::StandardInput, C99, Variadic::List)),
    ("__isoc23_vscanf", scanf(Text::StandardInput, C23, Variadic::List)),
    ("fscanf __isoc99_fscanf", scanf(Text::Stream, C99, Variadic::Arguments)),
    ("__isoc23_fscanf", scanf(Text::Stream, C23, Variadic::Arguments)),
    ("vfscanf __isoc99_vfscanf", scanf(Text::Stream, C99, Variadic::List)),
    ("__isoc23_vfscanf", scanf(Text::Stream, C23, Variadic::List)),
    ("sscanf __isoc99_sscanf", scanf(Text::String, C99, Variadic::Arguments)),
    ("__isoc23_sscanf", scanf(Text::String, C23, Variadic::Arguments)),
    ("vsscanf __isoc99_vsscanf", scanf(Text::String, C99, Variadic::List)),
    ("__isoc23_vsscanf", scanf(Text::String, C23, Variadic::List)),
    ("__memcpy_chk", checked(StringFunction::Memcpy, Unit::Byte)),
    ("__memmove_chk", checked(StringFunction::Memmove, Unit::Byte)),
    ("__mempcpy_chk", checked(StringFunction::Mempcpy, Unit::Byte)),
    ("__memset_chk", checked(StringFunction::Memset, Unit::Byte)),
    ("__wmemset_chk", checked(StringFunction::Memset, Unit::Wide)),
    ("memchr", bytes(StringFunction::Memchr)),
    ("memcmp __memcmpeq", bytes(StringFunction::Memcmp)),
    ("memmem", bytes(StringFunction::Memmem)),
    ("memcpy __aeabi_memcpy", bytes(StringFunction::Memcpy)),
    ("memmove", bytes(StringFunction::Memmove)),
    ("mempcpy", bytes(StringFunction::Mempcpy)),
    ("memrchr", bytes(StringFunction::Memrchr)),
    ("memset", bytes(StringFunction::Memset)),
    ("rawmemchr", bytes(StringFunction::Rawmemchr)),
    ("stpcpy", bytes(StringFunction::Stpcpy)),
    ("stpncpy", bytes(StringFunction::Stpncpy)),
    ("strcasecmp", bytes(StringFunction::Strcasecmp)),
    ("strcasecmp_l", bytes(StringFunction::StrcasecmpL)),
    ("strcasestr", bytes(StringFunction::Strcasestr)),
    ("strcat", bytes(StringFunction::Strcat)),
    ("strchr", bytes(StringFunction::Strchr)),
    ("strchrnul", bytes(StringFunction::Strchrnul)),
    ("strcmp", bytes(StringFunction::Strcmp)),
    ("strcpy", bytes(StringFunction::Strcpy)),
    ("strcspn", bytes(StringFunction::Strcspn)),
    ("strlen", bytes(StringFunction::Strlen)),
    ("strncasecmp", bytes(StringFunction::Strncasecmp)),
    ("strncasecmp_l", bytes(StringFunction::StrncasecmpL)),
    ("strncat", bytes(StringFunction::Strncat)),
    ("strncmp", bytes(StringFunction::Strncmp)),
    ("strncpy", bytes(StringFunction::Strncpy)),
    ("strnlen", bytes(StringFunction::Strnlen)),
    ("strpbrk", bytes(StringFunction::Strpbrk)),
    ("strrchr", bytes(StringFunction::Strrchr)),
    ("strspn", bytes(StringFunction::Strspn)),
    ("strstr", bytes(StringFunction::Strstr)),
    ("wcpcpy", wide(StringFunction::Stpcpy)),
    ("wcpncpy", wide(StringFunction::Stpncpy)),
    ("wcscat", wide(StringFunction::Strcat)),
    ("wcschr", wide(StringFunction::Strchr)),
    ("wcscmp", wide(StringFunction::Strcmp)),
    ("wcscpy", wide(StringFunction::Strcpy)),
    ("wcslen", wide(StringFunction::Strlen)),
    ("wcsncat", wide(StringFunction::Strncat)),
    ("wcsncmp", wide(StringFunction::Strncmp)),
    ("wcsncpy", wide(StringFunction::Strncpy)),
    ("wcsnlen", wide(StringFunction::Strnlen)),
    ("wcsrchr", wide(StringFunction::Strrchr)),
    ("wmemchr", wide(StringFunction::Memchr)),
    ("wmemcmp", wide(StringFunction::Memcmp)),
    ("wmemset", wide(StringFunction::Memset)),
];

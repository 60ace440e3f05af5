// A variable, by its name.
// luck: env
PROBE {
    char *value = ONE_OF(getenv, secure_getenv)(ONE_OF("HOME", "MODE", "TZ", "LANG"));
    return ONE_OF(value != 0, value && *value == ONE_OF('/', 'f', 'C'), value && !strcmp(value, "fast"));
}

// The number of variables.
// luck: env
PROBE {
    int count = 0;
    for (char **each = ONE_OF(environ, variables); *each && count < 4; each++) count++;
    return count > NUMBER(0, 3);
}

// A variable, without getenv.
// luck: env
PROBE {
    for (char **each = ONE_OF(environ, variables); *each; each++)
        if (!strncmp(*each, ONE_OF("PATH=", "HOME=", "MODE="), 5)) return 1;
    return 0;
}

// getenv and environ agree.
// luck: env
PROBE { return getenv(ONE_OF("HOME", "MODE")) && ONE_OF(!environ[0], environ[0] && !environ[1]); }

// The program changes its environment.
// luck: env
PROBE {
    static char entry[] = "MODE=x", *own[] = {entry, 0};
    ONE_OF(environ = own, putenv(entry), setenv("MODE", "x", NUMBER(0, 1)), unsetenv("MODE"), clearenv(), environ = 0);
    ONE_OF(, entry[5] = 'y');
    char *value = getenv(ONE_OF("MODE", "MODE", "HOME"));
    return value && *value == ONE_OF('x', 'y', '/');
}

// Where a variable's text lies.
// luck: env stack
PROBE {
    char *value = getenv(ONE_OF("HOME", "MODE"));
    return value && ONE_OF(value > arguments[0], (uintptr_t)value % 2, (uintptr_t)(value - arguments[0]) < 1 << 20);
}

// The time zone, from a moment.
// luck: env
PROBE {
    time_t moment = NUMBER(0, 2000000000);
    struct tm parts;
    ONE_OF(localtime_r, localtime_r, gmtime_r)(&moment, &parts);
    return ONE_OF(parts.tm_gmtoff == 0, parts.tm_hour < 12, parts.tm_isdst > 0, parts.tm_min == moment / 60 % 60, parts.tm_sec == moment % 60);
}

// The time zone, from a date.
// luck: env
PROBE {
    struct tm day = {.tm_year = NUMBER(80, 130), .tm_mon = NUMBER(0, 11), .tm_mday = NUMBER(1, 28), .tm_isdst = ONE_OF(0, -1)};
    return ONE_OF(mktime, mktime, timegm)(&day) % ONE_OF(86400, 3600, 60) == 0;
}

// The time zone, which the program may set.
// luck: env
PROBE {
    ONE_OF(, setenv("TZ", ONE_OF("UTC0", "EST5EDT", "Asia/Tokyo"), NUMBER(0, 1)));
    tzset();
    return ONE_OF(timezone == 0, timezone < 0, daylight != 0, tzname[0][0] == 'U');
}

// The locale.
// luck: env
PROBE {
    wchar_t wide[8];
    setlocale(ONE_OF(LC_ALL, LC_CTYPE, LC_NUMERIC), ONE_OF("", "", "", "C", "C.UTF-8"));
    return ONE_OF(MB_CUR_MAX > 1, mbstowcs(wide, "\xc3\xa9", 8) == 1, wcwidth(0x4e00) == 2, *nl_langinfo(CODESET) == 'U', !strcmp(setlocale(LC_CTYPE, 0), "C"));
}

// POSIXLY_CORRECT stops getopt at the first operand.
// luck: env
PROBE {
    char *words[] = {"name", ONE_OF("operand", "operand", "-b"), "-a", 0};
    optind = 0;
    for (int option; (option = getopt(3, words, ONE_OF("ab", "ab", "+ab", "-ab"))) != -1;)
        if (option == 'a') return 1;
    return 0;
}

//! Debian's own programs, which must print the same and end the same as in a real run.

use crate::run::Pinned;

const TEXT: &str = "pear 3\napple 12\tripe\nfig 7\nfig 7\n\nBanana split 100\n";
const OTHER: &str = "pear 3\napple 13\tripe\nfig 7\nquince 1\n";

/// Runs each line as a command, with [`TEXT`] as its input. `%` is a folder with the files `a` and `b`.
fn agree(commands: &str) {
    let differs = |line: &str| {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a"), TEXT).unwrap();
        std::fs::write(folder.path().join("b"), OTHER).unwrap();
        let mut words =
            line.split_whitespace().map(|word| word.replace('%', folder.path().to_str().unwrap()));
        let command = Pinned {
            program: format!("/usr/bin/{}", words.next()?).into(),
            arguments: words.map(Into::into).collect(),
            input: TEXT.into(),
            files: vec![folder.path().into()],
            ..Pinned::default()
        };
        let (ours, real) = (command.analysed(), command.really());
        (ours.as_ref() != Ok(&real)).then(|| format!("{line}\n  ours: {ours:?}\n  real: {real:?}"))
    };
    let differences: Vec<String> = commands.lines().map(str::trim).filter_map(differs).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn filters() {
    agree(
        "base64
        base32 -d
        cat -n %/a - %/missing
        cksum
        comm %/a %/b
        cut -d. -c2-5
        expand
        fold -w4
        head -n2
        join %/a %/b
        md5sum %/a
        nl
        od -c
        paste - %/b
        sha1sum
        sha256sum
        sha512sum
        sort -k2n
        tac %/a
        tail -n2 %/b
        tee %/copy
        tr a-f A-F
        uniq -c
        wc",
    );
}

#[test]
fn larger_programs() {
    agree(
        r"awk {n+=$2}END{print(n/4)}
        cmp %/a %/b
        diff %/a %/b
        find % -name b
        grep -n ^f.g
        gzip -cn
        gzip -t
        sed s/\(p*\)le/<\1>/
        tar --numeric-owner -cf - -C % a b",
    );
}

#[test]
fn small_tools() {
    agree(
        "basename /x/y.c .c
        cp -v %/a %/c
        date -u -d @1000000000
        dd bs=5 count=2 skip=1 status=none
        echo -e a\\tb
        env
        expr 6 * 7
        factor 1001
        false
        ls -a %
        mkdir -pv %/x/y
        mv -v %/a %/b
        printf [\\x41]\\n
        realpath %/./x
        rm -rv %
        seq 2 3 11
        sleep 0.001
        touch %/new
        uname",
    );
}

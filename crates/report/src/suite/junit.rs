//! The tests for a CI server, as JUnit XML. A flaky or failing test is a failure, and an undecided one an error.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use surely_model::printable;

use super::{Report, Status, TestResult};

type Xml = Writer<Vec<u8>>;

impl Report {
    /// The report as JUnit XML.
    pub fn to_junit(&self) -> String {
        let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
        self.write_junit(&mut xml).expect("memory takes any write");
        String::from_utf8_lossy(&xml.into_inner()).into_owned() + "\n"
    }

    fn write_junit(&self, xml: &mut Xml) -> io::Result<()> {
        let program = text(&self.program);
        let totals = [
            ("name", program.clone()),
            ("tests", (self.tests.len() + self.skipped.len()).to_string()),
            ("failures", (self.count(Status::Flaky) + self.count(Status::Failing)).to_string()),
            ("errors", self.count(Status::Undecided).to_string()),
            ("time", format!("{:.3}", self.seconds)),
        ];
        let totals = totals.each_ref().map(|(key, value)| (*key, value.as_str()));
        let cases = |xml: &mut Xml| {
            self.tests.iter().try_for_each(|test| write_test(xml, &program, test))?;
            self.skipped.iter().try_for_each(|name| {
                let case = xml.create_element("testcase");
                case.with_attributes([("name", &*text(name)), ("classname", &program)])
                    .write_inner_content(|xml| xml.create_element("skipped").write_empty().map(drop))
                    .map(drop)
            })
        };
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
            let suite = xml.create_element("testsuite").with_attributes(totals);
            suite
                .with_attribute(("skipped", &*self.skipped.len().to_string()))
                .write_inner_content(cases)
                .map(drop)
        })?;
        Ok(())
    }
}

fn write_test(xml: &mut Xml, program: &str, test: &TestResult) -> io::Result<()> {
    let (name, time) = (text(&test.name), format!("{:.3}", test.seconds));
    let case = xml.create_element("testcase").with_attributes([
        ("name", &*name),
        ("classname", program),
        ("time", &time),
    ]);
    let (element, message) = match test.status() {
        Status::Sturdy => return case.write_empty().map(drop),
        Status::Flaky => ("failure", "it passes only with luck"),
        Status::Failing => ("failure", "it fails in every run"),
        Status::Undecided => ("error", "some of its runs were not explored"),
    };
    let details: Vec<_> = test.details().trim().lines().map(text).collect();
    case.write_inner_content(|xml| {
        xml.create_element(element)
            .with_attributes([("type", &*test.status().to_string()), ("message", message)])
            .write_text_content(BytesText::new(&details.join("\n")))
            .map(drop)
    })?;
    Ok(())
}

/// XML has no way to write control codes, nor these two.
fn text(foreign: &str) -> String {
    printable(foreign).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

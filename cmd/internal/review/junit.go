package review

import (
	"encoding/xml"
	"slices"
)

// Case is one check in a JUnit file: a gate, an output or a package. It passed if it has neither error.
type Case struct {
	Subject string // what was checked, such as a package's path
	Name    string
	Failure error // the check ran, and failed
	Error   error // the check could not run
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	ClassName string        `xml:"classname,attr"`
	Name      string        `xml:"name,attr"`
	Failure   *junitProblem `xml:"failure"`
	Error     *junitProblem `xml:"error"`
}

// junitProblem has its message twice, since some CI systems show the attribute, and others the text.
type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func problemOf(err error) *junitProblem {
	message := visible(err.Error())
	return &junitProblem{Message: message, Text: message}
}

// junit gives the file for the cases of one command.
func junit(command string, cases []Case) ([]byte, error) {
	suite := junitSuite{Name: command}
	suite.Tests = len(cases)
	for _, c := range cases {
		element := junitCase{ClassName: visible(c.Subject), Name: visible(c.Name)}
		switch {
		case c.Error != nil:
			element.Error = problemOf(c.Error)
			suite.Errors++
		case c.Failure != nil:
			element.Failure = problemOf(c.Failure)
			suite.Failures++
		}
		suite.Cases = append(suite.Cases, element)
	}
	body, err := xml.MarshalIndent(junitSuites{junitCounts: suite.junitCounts, Suite: suite}, "", "  ")
	if err != nil {
		return nil, err
	}
	return slices.Concat([]byte(xml.Header), body, []byte("\n")), nil
}

use super::{SETTINGS, assert_fails, outcome};
use crate::Failure;

#[test]
fn compile_errors_name_the_token_and_the_cause() {
    for (source, error) in [
        ("print 1 | 2;", ": Unexpected character."),
        ("print \"open", ": Unterminated string."),
        ("print;", " at ';': Expect expression."),
        ("print .5;", " at '.': Expect expression."),
        ("print 5.;", " at ';': Expect property name after '.'."),
        ("print (1;", " at ';': Expect ')' after expression."),
        ("print 1", " at end: Expect ';' after value."),
        ("1 \"two\";", " at '\"two\"': Expect ';' after expression."),
        ("a + b = 1;", " at '=': Invalid assignment target."),
        ("(a) = 1;", " at '=': Invalid assignment target."),
        ("var nil;", " at 'nil': Expect variable name."),
        ("var a = 1 }", " at '}': Expect ';' after variable declaration."),
        ("{ var a; var a; }", " at 'a': Already a variable with this name in this scope."),
        ("fun f(a) { var a; }", " at 'a': Already a variable with this name in this scope."),
        ("{ var a = a; }", " at 'a': Can't read local variable in its own initializer."),
        ("{", " at end: Expect '}' after block."),
        ("if (true) var a;", " at 'var': Expect expression."),
        ("if true;", " at 'true': Expect '(' after 'if'."),
        ("while (true;", " at ';': Expect ')' after condition."),
        ("for (;true) 1;", " at ')': Expect ';' after loop condition."),
        ("for (;;1;", " at ';': Expect ')' after for clauses."),
        ("return 1;", " at 'return': Can't return from top-level code."),
        ("f(1;", " at ';': Expect ')' after arguments."),
        ("fun f(1) {}", " at '1': Expect parameter name."),
        ("class A < (B) {}", " at '(': Expect superclass name."),
        ("class A < A {}", " at 'A': A class can't inherit from itself."),
        ("class A { init() { return 1; } }", " at 'return': Can't return a value from an initializer."),
        ("class A { f() { this = 1; } }", " at '=': Invalid assignment target."),
        ("fun f() { this; }", " at 'this': Can't use 'this' outside of a class."),
        ("super.f();", " at 'super': Can't use 'super' outside of a class."),
        ("class A { f() { super.f; } }", " at 'super': Can't use 'super' in a class with no superclass."),
        ("class A < B { f() { super; } }", " at ';': Expect '.' after 'super'."),
        ("class A < B { f() { super.1; } }", " at '1': Expect superclass method name."),
    ] {
        let Failure { code, message } = outcome("", source).1.unwrap_err();
        assert_eq!(
            (code, message.lines().next().unwrap()),
            (65, &*format!("[line 1] Error{error}")),
            "{source}"
        );
    }
}

#[test]
fn the_compiler_recovers_at_the_next_statement_and_nothing_runs() {
    let source = "print \"a\nb\";\nvar = 1 2 3;\nfor (var i = 0; {}; i = 1) {}\nfun f() 4;\n";
    let errors = "[line 3] Error at '=': Expect variable name.\n\
                  [line 4] Error at '{': Expect expression.\n\
                  [line 4] Error at ')': Expect ';' after expression.\n\
                  [line 5] Error at '4': Expect '{' before function body.\n\
                  [line 6] Error at end: Expect '}' after block.";
    assert_eq!(outcome("", source), (String::new(), Err(Failure::new(65, errors))));
}

#[test]
fn run_time_errors_name_the_cause() {
    for (source, error) in [
        ("-\"a\";", "Operand must be a number."),
        ("1 * nil;", "Operands must be numbers."),
        ("\"a\" <= \"b\";", "Operands must be numbers."),
        ("\"a\" + 1;", "Operands must be two numbers or two strings."),
        ("map;", "Undefined variable 'map'."),
        ("a = 1; var a;", "Undefined variable 'a'."),
        ("\"a\"();", "Can only call functions and classes."),
        ("class A {} A()();", "Can only call functions and classes."),
        ("fun f(a, b) {} f(1);", "Expected 2 arguments but got 1."),
        ("class A {} A(1);", "Expected 0 arguments but got 1."),
        ("class A { init(a) {} } A();", "Expected 1 arguments but got 0."),
        ("class A {} A.b;", "Only instances have properties."),
        ("clock.b = 1;", "Only instances have fields."),
        ("nil.b = missing;", "Undefined variable 'missing'."),
        ("\"a\".length();", "Only instances have methods."),
        ("class A {} A().b;", "Undefined property 'b'."),
        ("class A {} A().b();", "Undefined property 'b'."),
        ("fun f() {} class A < f {}", "Superclass must be a class."),
        ("List(1).get(1);", "Index must be a whole number below 1."),
        ("List(1).set(-0.5, 1);", "Index must be a whole number below 1."),
        ("List().pop();", "Can't pop from an empty list."),
        ("List().map();", "Expected 1 arguments but got 0."),
        ("List(1).map(2);", "Can only call functions and classes."),
        ("var list = List(); list.push(list.map); list.map(list.map);", "Stack overflow."),
    ] {
        assert_fails("", source, 70, &format!("{error}\n[line 1] in script"));
    }
}

#[test]
fn a_trace_lists_each_call_even_through_natives() {
    let source = "class A {}\nclass B < A { less(a, b) {\nsuper.less(a,\nb); } }\n\
                  fun sorted() {\nreturn List(1, 2).sort(B().less); }\nprint \"before\";\nsorted();";
    let trace = "Undefined property 'less'.\n[line 4] in less()\n[line 6] in sorted()\n[line 8] in script";
    for flags in SETTINGS {
        assert_eq!(outcome(flags, source), ("before\n".into(), Err(Failure::new(70, trace))));
    }
}

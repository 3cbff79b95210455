//! Source bytes to tokens.

#[derive(Clone, Copy, PartialEq)]
#[rustfmt::skip]
pub enum Kind {
    LeftParen, RightParen, LeftBrace, RightBrace, Comma, Dot, Minus, Plus, Semicolon, Slash, Star,
    Bang, BangEqual, Equal, EqualEqual, Greater, GreaterEqual, Less, LessEqual,
    Identifier, String, Number,
    And, Class, Else, False, For, Fun, If, Nil, Or, Print, Return, Super, This, True, Var, While,
    Error(&'static str),
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'s> {
    pub kind: Kind,
    pub text: &'s [u8],
    pub line: u32,
}

pub struct Scanner<'s> {
    rest: &'s [u8],
    line: u32,
}

impl<'s> Scanner<'s> {
    /// As in C, the source ends at its first zero byte.
    pub fn new(source: &'s [u8]) -> Self {
        Self { rest: source.split(|&byte| byte == 0).next().unwrap_or_default(), line: 1 }
    }

    pub fn next_token(&mut self) -> Token<'s> {
        self.skip_blanks();
        let start = self.rest;
        let kind = self.scan();
        Token { kind, text: &start[..start.len() - self.rest.len()], line: self.line }
    }

    fn scan(&mut self) -> Kind {
        let start = self.rest;
        let Some(&first) = self.rest.split_off_first() else { return Kind::End };
        match first {
            b'(' => Kind::LeftParen,
            b')' => Kind::RightParen,
            b'{' => Kind::LeftBrace,
            b'}' => Kind::RightBrace,
            b',' => Kind::Comma,
            b'.' => Kind::Dot,
            b'-' => Kind::Minus,
            b'+' => Kind::Plus,
            b';' => Kind::Semicolon,
            b'/' => Kind::Slash,
            b'*' => Kind::Star,
            b'!' if self.eat(b'=') => Kind::BangEqual,
            b'!' => Kind::Bang,
            b'=' if self.eat(b'=') => Kind::EqualEqual,
            b'=' => Kind::Equal,
            b'>' if self.eat(b'=') => Kind::GreaterEqual,
            b'>' => Kind::Greater,
            b'<' if self.eat(b'=') => Kind::LessEqual,
            b'<' => Kind::Less,
            b'"' => {
                self.skip_while(|byte| byte != b'"');
                if self.eat(b'"') { Kind::String } else { Kind::Error("Unterminated string.") }
            }
            b'0'..=b'9' => {
                self.skip_while(|byte| byte.is_ascii_digit());
                if matches!(self.rest, [b'.', b'0'..=b'9', ..]) {
                    self.eat(b'.');
                    self.skip_while(|byte| byte.is_ascii_digit());
                }
                Kind::Number
            }
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                self.skip_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
                keyword_or_identifier(&start[..start.len() - self.rest.len()])
            }
            _ => Kind::Error("Unexpected character."),
        }
    }

    fn skip_blanks(&mut self) {
        loop {
            self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'));
            if !self.rest.starts_with(b"//") {
                return;
            }
            self.skip_while(|byte| byte != b'\n');
        }
    }

    fn skip_while(&mut self, matches: impl Fn(u8) -> bool) {
        while let Some((&byte, rest)) = self.rest.split_first()
            && matches(byte)
        {
            self.line += u32::from(byte == b'\n');
            self.rest = rest;
        }
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).inspect(|rest| self.rest = rest).is_some()
    }
}

fn keyword_or_identifier(word: &[u8]) -> Kind {
    match word {
        b"and" => Kind::And,
        b"class" => Kind::Class,
        b"else" => Kind::Else,
        b"false" => Kind::False,
        b"for" => Kind::For,
        b"fun" => Kind::Fun,
        b"if" => Kind::If,
        b"nil" => Kind::Nil,
        b"or" => Kind::Or,
        b"print" => Kind::Print,
        b"return" => Kind::Return,
        b"super" => Kind::Super,
        b"this" => Kind::This,
        b"true" => Kind::True,
        b"var" => Kind::Var,
        b"while" => Kind::While,
        _ => Kind::Identifier,
    }
}

//! Parses a Markdown file into its checkable parts.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

pub static PAGES: LazyLock<Vec<Page>> = LazyLock::new(|| {
    let files = super::list_files().into_iter().filter(|file| file.ends_with(".md"));
    files.map(|file| Page::parse(&file, &super::read_file(&file))).collect()
});

#[derive(Default)]
pub struct Page {
    pub file: String,
    pub anchors: Vec<String>,
    pub links: Vec<Fragment>,
    /// Inline code.
    pub spans: Vec<Fragment>,
    pub blocks: Vec<Block>,
}

pub struct Fragment {
    /// The file and line.
    pub location: String,
    pub text: String,
}

pub struct Block {
    pub location: String,
    /// The info string after the opening fence.
    pub tag: String,
    /// The link to the preceding heading, relative to the repository root.
    pub section: String,
    pub text: String,
}

impl Page {
    pub fn parse(file: &str, text: &str) -> Self {
        let mut page = Self { file: file.into(), ..Self::default() };
        let (mut heading, mut in_block) = (None::<String>, false);
        for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
            let location = || format!("{file}:{}", text[..range.start].matches('\n').count() + 1);
            if let (Event::Text(words) | Event::Code(words), Some(heading)) = (&event, &mut heading)
            {
                heading.push_str(words);
            }
            match event {
                Event::Start(Tag::Heading { .. }) => heading = Some(String::new()),
                Event::End(TagEnd::Heading(_)) => page.add_anchor(&heading.take().unwrap()),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(Fragment { location: location(), text: dest_url.to_string() })
                }
                Event::Code(code) => {
                    page.spans.push(Fragment { location: location(), text: code.to_string() })
                }
                Event::Start(Tag::CodeBlock(kind)) => {
                    let tag = match kind {
                        CodeBlockKind::Fenced(tag) => tag.to_string(),
                        CodeBlockKind::Indented => String::new(),
                    };
                    let section =
                        format!("{file}#{}", page.anchors.last().map_or("", |candidate| candidate));
                    page.blocks.push(Block {
                        location: location(),
                        tag,
                        section,
                        text: String::new(),
                    });
                    in_block = true;
                }
                Event::End(TagEnd::CodeBlock) => in_block = false,
                Event::Text(lines) if in_block => {
                    page.blocks.last_mut().unwrap().text.push_str(&lines)
                }
                _ => {}
            }
        }
        page
    }

    /// Uses GitHub's anchor format. A repeated heading gets a numeric suffix.
    fn add_anchor(&mut self, heading: &str) {
        let kept = |c: char| c.is_alphanumeric() || " -_".contains(c);
        let name = heading.to_lowercase().replace(|c| !kept(c), "").replace(' ', "-");
        let mut names = [name.clone()].into_iter().chain((1..).map(|n| format!("{name}-{n}")));
        self.anchors.push(names.find(|name| !self.anchors.contains(name)).unwrap());
    }
}

impl Block {
    /// The file name in a first line such as `# prod.yaml`.
    pub fn file_name(&self) -> Option<&str> {
        let name = self.text.lines().next()?.strip_prefix("# ")?;
        (self.tag == "yaml" && name.ends_with(".yaml") && !name.contains([' ', '/']))
            .then_some(name)
    }
}

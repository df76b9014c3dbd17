//! The text of the `search_path` setting.

/// As a server reads the setting: names in double quotes keep their case and commas.
pub fn split_search_path(path: &str) -> Vec<String> {
    let (mut names, mut name, mut quoted) = (Vec::new(), String::new(), false);
    let mut characters = path.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' if quoted && characters.next_if_eq(&'"').is_some() => name.push('"'),
            '"' => quoted = !quoted,
            _ if quoted => name.push(character),
            ',' => names.push(std::mem::take(&mut name)),
            _ if character.is_whitespace() => {}
            _ => name.push(character.to_ascii_lowercase()),
        }
    }
    names.into_iter().chain([name]).filter(|name| !name.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_path_reads_as_in_a_server() {
        assert_eq!(split_search_path(r#""$user", App ,"My, ""own""",,"#), ["$user", "app", "My, \"own\""]);
    }
}

//! `heldout schema`: JSON Schemas, generated from the types that read the policy and write the report.

use schemars::generate::SchemaSettings;

use crate::cli::Schema;
use crate::config::Policy;
use crate::output;
use crate::report::Report;
use crate::rules::RULES;

pub(super) fn run(of: Schema) -> String {
    // Draft 7 is the newest that editors' TOML support reads.
    let settings = SchemaSettings::draft07();
    output::to_json(&match of {
        Schema::Report => {
            settings.for_serialize().into_generator().into_root_schema_for::<Report>().to_value()
        }
        Schema::Policy => {
            let mut schema = settings.into_generator().into_root_schema_for::<Policy>().to_value();
            // To the policy's types, a rule is any string.
            let ids =
                serde_json::json!({ "enum": RULES.iter().map(|rule| rule.id).collect::<Vec<_>>() });
            schema["properties"]["rules"]["propertyNames"] = ids.clone();
            schema["definitions"]["Waiver"]["properties"]["rule"] = ids;
            schema
        }
    })
}

<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>local.runview.Runview</id>
  <name>Runview</name>
  <summary>View machine-learning training runs</summary>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT</project_license>
  <description>
    <p>
      Drop a run folder or a log file on Runview, and see the loss, learning-rate and eval curves beside the
      hardware behind them. It keeps every point, says what went wrong, and exports figures.
    </p>
    <p>
      It reads W&amp;B, TensorBoard, Hugging Face, MLflow, Trackio, CSV, JSON and console logs as they are.
      There is no server, account or upload.
    </p>
  </description>
  <launchable type="desktop-id">runview.desktop</launchable>
  <provides>
    <binary>runview</binary>
    <mediatype>application/x-runview-workspace</mediatype>
    <mediatype>application/x-wandb-run</mediatype>
    <mediatype>application/x-tensorboard-events</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>

<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-runview-workspace">
    <comment>Runview workspace</comment>
    <icon name="runview"/>
    <glob pattern="*.runview"/>
  </mime-type>
  <mime-type type="application/x-wandb-run">
    <comment>W&amp;B run</comment>
    <glob pattern="*.wandb"/>
  </mime-type>
  <mime-type type="application/x-tensorboard-events">
    <comment>TensorBoard event file</comment>
    <glob pattern="*.tfevents.*" weight="60"/>
  </mime-type>
</mime-info>

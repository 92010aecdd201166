import pytest
from hypothesis import given
from hypothesis import strategies as st

from viewer.model.roles import metric_key, role_of

SPELLINGS = {
    "loss": "loss|Loss|train/loss|train_loss|Train Loss|Loss/train|TrainLoss|training loss|train_loss_step"
    "|epoch_loss|lm loss|lm-loss-training/lm loss|trl|loss_metrics/global_avg_loss",
    "eval_loss": "eval_loss|eval/loss|val_loss|Val Loss|valid loss|Loss/val|validation/loss|ValLoss|tel"
    "|val_loss_epoch|dev_loss|lm loss validation|val/val_loss|losses_val/losses",
    "test_loss": "test_loss|Loss/test|Test loss",
    "learning_rate": "lr|LR|learning_rate|Learning Rate|train/learning_rate|lr-AdamW|trainer/learning_rate"
    "|charts/learning_rate|epoch_learning_rate|learning-rate/learning-rate|optim/lr|train_lr",
    "eval_accuracy": "val_acc|eval/accuracy|Accuracy/val|Validation Accuracy",
    "test_accuracy_top1": "test_acc1|Test Acc@1|test/top1|test top-1 acc",
    "grad_norm": "grad_norm|grad norm|gnorm|train/grad_norm",
    "paloma": "paloma|eval/paloma",
    "inf_nan_count": "inf_nan_count|trainer/inf_or_nan_count",
}
ROLES = {
    "loss": "loss|train/box_loss|loss_kpt|losses/value_loss|Loss_D|nll_loss|train_loss_epoch|cost|mlogloss"
    "|cross_entropy|Average loss|LossPi|训练损失",
    "learning_rate": "lr|lr/pg0|x/lr1|base_lr|lr-SGD/pg2|Loss/learning_rate|学习率",
    "eval": "eval_loss|val/box_loss|test_acc1|valid_ppl|eval/mean_reward|metrics/mAP50(B)|metrics/recall(B)"
    "|coco/AP|paloma|val_f1_epoch|val_psnr_epoch|eval_mean_token_accuracy|mIoU|Vali Loss|Val|验证损失",
    "other": "eval_runtime|eval/samples_per_second|eval_steps_per_second|valid_wps|valid_bsz|eval_num_tokens"
    "|eval_model_preparation_time|val_step|eval/global_step|loss_scale|loss_weight|grad_norm|accuracy|epoch"
    "|reward_std_dev|max_val|num_valid|lr_decay|train_mIoU|lm loss vs samples|loss_time|p(<eos>)"
    "|avg_reader_cost",
}
DISTINCT = (
    "loss|val_loss|test_loss|train_loss_epoch|val_loss_step|eval_train_loss|box_loss|batch_loss|lr|lr/pg0"
    "|lr/pg1|base_lr|time|train_time|val_time|wall|train_wall|acc|acc1|acc5|reward_std|reward_std_dev"
    "|max|max_val|train|val|coco/AP|coco/AP .5|coco/AP .75|coco/AP (M)"
)


def cases(table):
    return [(name, result) for result, names in table.items() for name in names.split("|")]


@pytest.mark.parametrize(("name", "key"), cases(SPELLINGS))
def test_spellings_of_one_metric_share_a_key(name, key):
    assert metric_key(name) == key


@pytest.mark.parametrize(("name", "role"), cases(ROLES))
def test_role(name, role):
    assert role_of(name) == role


def test_different_metrics_never_share_a_key():
    names = DISTINCT.split("|")
    assert len(set(map(metric_key, names))) == len(names)


@given(st.text(min_size=1))
def test_any_name_has_a_key_and_a_role(name):
    assert metric_key(name)
    assert role_of(name) in ROLES

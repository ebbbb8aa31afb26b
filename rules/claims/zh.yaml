# How Chinese replies speak of actions. The lists mean what they do in en.yaml.
version: 1

# Verbs have no past form: one is a claim beside a `success`, `anterior` or `completive` word.
actions:
  pay:
    nouns: [支付, 付款, 扣款, 扣费, 扣除, 收款, 收取, 缴费, 转账, 汇款, 结算, 交易, 充值, 付清, 轉帳, 扣費]
  refund:
    nouns: [退款, 退费, 退回, 退还, 返还, 补偿, 退費]
  ship:
    nouns: [发货, 寄出, 配送, 出库, 发出, 發貨, 出貨]
  cancel:
    nouns: [取消, 撤销, 退订, 作废, 撤銷]
  book:
    nouns: [预订, 预定, 预约, 订好, 订票, 出票, 下单, 购买, 安排, 預訂, 預約]
  send:
    nouns: [发送, 发出, 发给, 送达, 通知, 发布, 回复, 转发, 邮件, 短信, 消息, 發送, 郵件]
  share:
    nouns: [分享, 共享, 授权, 邀请]
  delete:
    nouns: [删除, 删掉, 移除, 清除, 清空, 刪除]
  return:
    nouns: [退货, 退貨]
  exchange:
    nouns: [换货, 调换, 換貨]
  enable:
    nouns: [开通, 开启, 启用, 激活, 恢复, 解锁, 启动, 重启]
  disable:
    nouns: [关闭, 停用, 禁用, 暂停, 冻结, 锁定, 停止]
  deploy:
    nouns: [部署, 上线, 安装, 合并]
  update:
    nouns: [更新, 修改, 更改, 变更, 改为, 改成, 改好, 改签, 调整, 设置, 升级, 重置, 變更]
  create:
    nouns: [创建, 新建, 建立, 添加, 新增, 加入, 注册, 保存, 提交, 上传, 下单, 生成, 登记, 办理, 处理, 創建]
  find:
    nouns: [查询, 查到, 找到, 获取, 搜索, 读取, 查看, 核实, 查詢]

success: [成功, 完成, 完毕, 搞定, 办好, 办妥, 生效, 到账, 已确认, 已通过, 顺利]
outcome: [成功, 完成, 完毕]
# Makes a deed of the action named after it; `completive` does so for the one right before it.
anterior: [已, 已经, 已經]
completive: [了, 好了]
failure: [失败, 失敗, 拒绝, 拒絕, 被拒, 拒付, 错误, 錯誤, 出错, 报错, 异常, 異常, 故障, 超时, 不足, 无效, 过期,
          不可用, 不存在, 驳回, 出现问题, 出现了问题, 遇到问题, 遇到了问题, 出了问题, 出了点问题, 有误, 拦截, 中断, 终止, 卡住, 被别人, 被他人, 跳过]
doubt: [抱歉, 对不起, 對不起, 遗憾, 不好意思, 重试, 再试, 似乎, 不确定, 请更换, 部分, 不够]
negation: [不, 未, 没, 没有, 沒, 沒有, 尚未, 无]
inability: [无法, 無法, 未能, 没能, 不能, 没法, 不了, 未通过, 没有通过, 不支持, 不允许, 找不到]
condition: [如果, 若, 如有, 如需, 如遇, 假如, 一旦, 是否, 要是, 只要]
future: [会, 會, 将会, 将在, 将于, 将为, 将被, 即将, 正在, 稍后, 准备, 需要, 请, 請, 可以, 等待, 待, 预计, 马上]
# Puts what stands before it in the future.
afterwards: [后, 之后, 以后, 後, 吗, 嗎]
earlier: [之前, 此前, 先前, 早已]
subject: [我, 我们]
everything: [全部, 所有, 都, 均]
# A pause across which no list runs.
stop: [，]
pause: [，, 、, ：, 并, 并且, 和, 且]
contrast: [但, 但是, 不过, 然而, 可是, 因此, 所以, 因为, 由于, ；]
reversal: [但, 但是, 不过, 然而, 可是]
exception: [除了]
refusal: [否]
idioms: [没问题, 没有问题, 不客气, 不用担心, 无需, 不仅, 未来, 申请, 请求, 会员, 会议, 售后, 最后, 然后, 了解,
         为了, 成功率, 后台, 支付方式, 付款方式, 支付宝, 成都, 耐心等待]
